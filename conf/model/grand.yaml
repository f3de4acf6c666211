# @package _global_
depth: 8
model:
  _target_: dropedge_lab.models.grand.GRAND
  hidden: 32
  dropout: 0.5
  input_dropout: 0.0  # above 0, or with batch_norm, an epoch costs far more
  node_dropout: 0.5
  batch_norm: false
  passes: 4
  strength: 1.0
  temperature: 0.5
space:
  model.strength: choice(0.3, 0.7, 1.0)
  model.temperature: choice(0.2, 0.3, 0.5)
