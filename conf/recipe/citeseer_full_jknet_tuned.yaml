# @package _global_
# The best by validation of the 20 settings with reruns in docs/results.csv, from `backbones`.
# Over 10 seeds, its validation accuracy was 76.6% and its test accuracy 79.6%.
defaults:
  - override /dataset: citeseer
  - override /model: jknet

dataset:
  split: full
depth: 8
drop_rate: 0.9
model:
  batch_norm: false
  dropout: 0.8
  hidden: 128
  self_weight: true
normalization: aug_norm
train:
  epochs: 400
  lr: 0.002
  weight_decay: 1.0e-05
