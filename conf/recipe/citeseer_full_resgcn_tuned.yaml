# @package _global_
# The best by validation of the 31 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 77.2% and its test accuracy 79.6%.
defaults:
  - override /dataset: citeseer
  - override /model: resgcn

dataset:
  split: full
depth: 16
drop_rate: 0.5
model:
  alpha: 1.0
  batch_norm: false
  dropout: 0.8
  hidden: 128
  self_weight: true
  skip: stack
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  patience: 100
  weight_decay: 0.0001
