# @package _global_
depth: 8
model:
  _target_: dropedge_lab.models.appnp.APPNP
  hidden: 128
  dropout: 0.5
  teleport: 0.1
  input_dropout: 0.0
train:
  weight_decay: 1.0e-4
space:
  model.teleport: choice(0.1, 0.2, 0.5)
