# @package _global_
# The settings of Klicpera et al. 2019; the stopping rule is ours.
defaults:
  - override /dataset: cora
  - override /model: appnp

dataset:
  split: public
depth: 10
drop_rate: 0.0
model:
  hidden: 64
  dropout: 0.5
  input_dropout: 0.5
  teleport: 0.1
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 1000
  patience: 100
  select_by: val_loss
