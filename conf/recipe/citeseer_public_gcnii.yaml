# @package _global_
# The settings of Chen et al. 2020.
defaults:
  - override /dataset: citeseer
  - override /model: gcnii

dataset:
  split: public
depth: 32
drop_rate: 0.0
model:
  hidden: 256
  dropout: 0.7
  alpha: 0.1
  lamda: 0.6
  conv_weight_decay: 0.01
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 1500
  patience: 100
  select_by: val_loss
