# @package _global_
# The settings of Feng et al. 2020.
defaults:
  - override /dataset: cora
  - override /model: grand

dataset:
  split: public
depth: 8
drop_rate: 0.0
model:
  hidden: 32
  dropout: 0.5
  input_dropout: 0.5
  node_dropout: 0.5
  batch_norm: false
  passes: 4
  strength: 1.0
  temperature: 0.5
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 5000
  patience: 200
  patience_by: either
  select_by: val_loss
