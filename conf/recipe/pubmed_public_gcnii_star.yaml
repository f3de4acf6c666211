# @package _global_
# The settings of Chen et al. 2020.
defaults:
  - override /dataset: pubmed
  - override /model: gcnii_star

dataset:
  split: public
depth: 16
drop_rate: 0.0
model:
  hidden: 256
  dropout: 0.5
  alpha: 0.1
  lamda: 0.4
  conv_weight_decay: 5.0e-4
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 1500
  patience: 100
  select_by: val_loss
