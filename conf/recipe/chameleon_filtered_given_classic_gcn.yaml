# @package _global_
# The settings of Luo et al. 2024.
defaults:
  - override /dataset: chameleon_filtered
  - override /model: classic_gcn

dataset:
  split: given
depth: 5
drop_rate: 0.0
model:
  hidden: 512
  dropout: 0.2
  norm: none
  residual: false
  pre_linear: false
train:
  lr: 0.005
  weight_decay: 0.001
  epochs: 200
