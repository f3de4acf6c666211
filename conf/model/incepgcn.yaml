# @package _global_
depth: 4
model:
  _target_: dropedge_lab.models.incepgcn.IncepGCN
  hidden: 128
  dropout: 0.8
  self_weight: false
  batch_norm: false
train:
  weight_decay: 1.0e-4
space:
  model.self_weight: choice(false, true)
  model.batch_norm: choice(false, true)
