# @package _global_
# The settings of Feng et al. 2020.
defaults:
  - override /dataset: pubmed
  - override /model: grand

dataset:
  split: public
depth: 5
drop_rate: 0.0
model:
  hidden: 32
  dropout: 0.8
  input_dropout: 0.6
  node_dropout: 0.5
  batch_norm: true
  passes: 4
  strength: 1.0
  temperature: 0.2
train:
  lr: 0.2
  weight_decay: 5.0e-4
  epochs: 5000
  patience: 100
  patience_by: either
  select_by: val_loss
