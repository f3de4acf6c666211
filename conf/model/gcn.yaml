# @package _global_
model:
  _target_: dropedge_lab.models.gcn.GCN
  hidden: 128
  dropout: 0.5
  self_weight: false
  batch_norm: false
space:
  model.self_weight: choice(false, true)
  model.batch_norm: choice(false, true)
