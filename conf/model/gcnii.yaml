# @package _global_
depth: 16
model:
  _target_: dropedge_lab.models.gcnii.GCNII
  hidden: 64
  dropout: 0.6
  alpha: 0.1
  lamda: 0.5
  conv_weight_decay: 0.01
train:
  weight_decay: 1.0e-4
space:
  model.alpha: choice(0.1, 0.2, 0.5)
  model.lamda: choice(0.5, 1.0, 1.5)
  model.conv_weight_decay: choice(5e-4, 0.01)
