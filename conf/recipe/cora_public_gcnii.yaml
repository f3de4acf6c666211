# @package _global_
# The settings of Chen et al. 2020.
defaults:
  - override /dataset: cora
  - override /model: gcnii

dataset:
  split: public
depth: 64
drop_rate: 0.0
model:
  hidden: 64
  dropout: 0.6
  alpha: 0.1
  lamda: 0.5
  conv_weight_decay: 0.01
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 1500
  patience: 100
  select_by: val_loss
