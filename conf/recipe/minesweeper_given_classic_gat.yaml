# @package _global_
# The settings of Luo et al. 2024.
defaults:
  - override /dataset: minesweeper
  - override /model: classic_gat

dataset:
  split: given
depth: 15
drop_rate: 0.0
model:
  hidden: 64
  dropout: 0.2
  norm: batch
  residual: true
  pre_linear: false
train:
  lr: 0.01
  weight_decay: 0.0
  epochs: 2000
