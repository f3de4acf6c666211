# @package _global_
# The settings of Luo et al. 2024.
defaults:
  - override /dataset: roman_empire
  - override /model: classic_gcn

dataset:
  split: given
depth: 9
drop_rate: 0.0
model:
  hidden: 512
  dropout: 0.5
  norm: batch
  residual: true
  pre_linear: true
train:
  lr: 0.001
  weight_decay: 0.0
  epochs: 2500
