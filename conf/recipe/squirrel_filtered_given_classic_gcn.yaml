# @package _global_
# The settings of Luo et al. 2024.
defaults:
  - override /dataset: squirrel_filtered
  - override /model: classic_gcn

dataset:
  split: given
depth: 4
drop_rate: 0.0
model:
  hidden: 256
  dropout: 0.7
  norm: batch
  residual: true
  pre_linear: false
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 500
