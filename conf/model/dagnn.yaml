# @package _global_
depth: 10
model:
  _target_: dropedge_lab.models.dagnn.DAGNN
  hidden: 64
  dropout: 0.5
  input_dropout: 0.5
