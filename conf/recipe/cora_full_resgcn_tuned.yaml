# @package _global_
# The best by validation of the 33 settings with reruns in docs/results.csv, from `backbones`.
# Over 10 seeds, its validation accuracy was 90.2% and its test accuracy 87.3%.
defaults:
  - override /dataset: cora
  - override /model: resgcn

dataset:
  split: full
depth: 4
drop_rate: 0.95
model:
  alpha: 1.0
  batch_norm: false
  dropout: 0.3
  hidden: 128
  self_weight: false
  skip: layer
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  weight_decay: 0.001
