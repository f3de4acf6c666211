# @package _global_
model:
  _target_: dropedge_lab.models.graphsage.GraphSAGE
  hidden: 128
  dropout: 0.5
  batch_norm: false
space:
  model.batch_norm: choice(false, true)
