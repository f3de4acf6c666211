# @package _global_
depth: 4
model:
  _target_: dropedge_lab.models.incepgcn.IncepGCN
  hidden: 128
  dropout: 0.5
  self_weight: false
  batch_norm: false
space:
  model.self_weight: choice(false, true)
  model.batch_norm: choice(false, true)
