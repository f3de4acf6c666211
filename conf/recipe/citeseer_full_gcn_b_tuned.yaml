# @package _global_
# The best by validation of the 8 settings with reruns in docs/results.csv, from `backbones`.
# Over 10 seeds, its validation accuracy was 75.7% and its test accuracy 79.6%.
defaults:
  - override /dataset: citeseer
  - override /model: gcn_b

dataset:
  split: full
depth: 2
drop_rate: 0.0
model:
  batch_norm: false
  dropout: 0.1
  hidden: 128
  self_weight: true
normalization: bingge
train:
  epochs: 400
  lr: 0.007
  weight_decay: 1.0e-05
