# @package _global_
# The best by validation of the 9 settings with reruns in docs/results.csv, from `backbones`.
# Over 10 seeds, its validation accuracy was 76.4% and its test accuracy 79.6%.
defaults:
  - override /dataset: citeseer
  - override /model: gcn

dataset:
  split: full
depth: 2
drop_rate: 0.8
model:
  batch_norm: false
  dropout: 0.8
  hidden: 128
  self_weight: false
normalization: bingge
train:
  epochs: 400
  lr: 0.004
  weight_decay: 5.0e-05
