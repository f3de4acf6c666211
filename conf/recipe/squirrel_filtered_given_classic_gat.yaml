# @package _global_
# The settings of Luo et al. 2024.
defaults:
  - override /dataset: squirrel_filtered
  - override /model: classic_gat

dataset:
  split: given
depth: 7
drop_rate: 0.0
model:
  hidden: 512
  dropout: 0.5
  norm: batch
  residual: true
  pre_linear: false
train:
  lr: 0.005
  weight_decay: 5.0e-4
  epochs: 500
