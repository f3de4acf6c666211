# @package _global_
# The settings of Luo et al. 2024.
defaults:
  - override /dataset: chameleon_filtered
  - override /model: classic_sage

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
  weight_decay: 0.001
  epochs: 200
