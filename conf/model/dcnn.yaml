# @package _global_
model:
  _target_: dropedge_lab.models.baselines.dcnn.DCNN
  dropout: 0.5
  batch_size: 256
train:
  lr: 0.05
  weight_decay: 1.0e-4
  epochs: 30
