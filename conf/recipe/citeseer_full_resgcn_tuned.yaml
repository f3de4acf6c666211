# @package _global_
# The best by validation of the 7 settings with reruns in docs/results.csv, from `backbones`.
# Over 10 seeds, its validation accuracy was 76.1% and its test accuracy 79.1%.
defaults:
  - override /dataset: citeseer
  - override /model: resgcn

dataset:
  split: full
depth: 8
drop_rate: 0.3
model:
  alpha: 1.0
  batch_norm: false
  dropout: 0.3
  hidden: 128
  self_weight: true
  skip: stack
normalization: aug_norm
train:
  epochs: 400
  lr: 0.007
  weight_decay: 1.0e-05
