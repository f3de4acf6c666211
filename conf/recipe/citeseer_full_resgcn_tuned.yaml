# @package _global_
# The best by validation of the 21 settings with reruns in docs/results.csv, from `backbones`.
# Over 3 seeds, its validation accuracy was 76.5% and its test accuracy 78.3%.
defaults:
  - override /dataset: citeseer
  - override /model: resgcn

dataset:
  split: full
depth: 64
drop_rate: 0.9
model:
  alpha: 1.0
  batch_norm: false
  dropout: 0.5
  hidden: 128
  self_weight: false
  skip: stack
normalization: aug_rwalk
train:
  epochs: 400
  lr: 0.002
  weight_decay: 0.0001
