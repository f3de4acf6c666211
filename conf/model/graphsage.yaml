# @package _global_
model:
  _target_: dropedge_lab.models.graphsage.GraphSAGE
  hidden: 128
  dropout: 0.8
  batch_norm: false
train:
  weight_decay: 1.0e-4
space:
  model.batch_norm: choice(false, true)
