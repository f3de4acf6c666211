# @package _global_
model:
  _target_: dropedge_lab.models.mlp.MLP
  hidden: 128
  dropout: 0.8
  input_dropout: 0.0
