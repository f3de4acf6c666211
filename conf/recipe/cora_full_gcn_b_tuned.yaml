# @package _global_
# The best by validation of the 101 settings with reruns in docs/results.csv, from `what_helps_depth`.
# Over 2 seeds, its validation accuracy was 90.1% and its test accuracy 86.7%.
defaults:
  - override /dataset: cora
  - override /model: gcn_b

dataset:
  split: full
depth: 2
drop_rate: 0.0
model:
  batch_norm: false
  dropout: 0.3
  hidden: 64
  self_weight: false
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  patience: 100
  weight_decay: 1.0e-05
