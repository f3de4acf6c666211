# @package _global_
model:
  _target_: dropedge_lab.models.baselines.asgcn.ASGCN
  hidden: 128
  dropout: 0.5
  batch_size: 128
  samples: 512
  variance_weight: 0.5
train:
  weight_decay: 1.0e-4
  epochs: 40
space:
  model.variance_weight: choice(0.05, 0.5)
