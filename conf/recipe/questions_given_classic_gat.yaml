# @package _global_
# The settings of Luo et al. 2024.
# They train on a binary cross-entropy for each class, and we on the usual one.
defaults:
  - override /dataset: questions
  - override /model: classic_gat

dataset:
  split: given
depth: 3
drop_rate: 0.0
model:
  hidden: 512
  dropout: 0.2
  norm: layer
  residual: true
  pre_linear: true
train:
  lr: 3.0e-5
  weight_decay: 0.0
  epochs: 1500
