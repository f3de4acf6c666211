# @package _global_
# The settings of Feng et al. 2020.
defaults:
  - override /dataset: citeseer
  - override /model: grand

dataset:
  split: public
depth: 2
drop_rate: 0.0
model:
  hidden: 32
  dropout: 0.2
  input_dropout: 0.0
  node_dropout: 0.5
  batch_norm: false
  passes: 2
  strength: 0.7
  temperature: 0.3
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 5000
  patience: 200
  patience_by: either
  select_by: val_loss
