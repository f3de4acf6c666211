# @package _global_
# The settings of Liu, Gao and Ji 2020.
defaults:
  - override /dataset: cora
  - override /model: dagnn

dataset:
  split: public
depth: 10
drop_rate: 0.0
model:
  hidden: 64
  dropout: 0.8
  input_dropout: 0.8
train:
  lr: 0.01
  weight_decay: 0.005
  epochs: 1000
  patience: 100
  select_by: val_loss
