# @package _global_
# The best by validation of the 19 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 76.3% and its test accuracy 78.0%.
defaults:
  - override /dataset: citeseer
  - override /model: resgcn

dataset:
  split: full
depth: 4
drop_rate: 0.5
model:
  alpha: 1.0
  batch_norm: false
  dropout: 0.8
  hidden: 128
  self_weight: false
  skip: layer
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  patience: 100
  weight_decay: 0.0001
