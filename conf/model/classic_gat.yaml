# @package _global_
model:
  _target_: dropedge_lab.models.classic.ClassicGNN
  conv: gat
  hidden: 64
  dropout: 0.5
  norm: batch  # or layer, or none
  residual: true
  pre_linear: false
space:
  model.norm: choice(batch, layer, none)
  model.residual: choice(false, true)
