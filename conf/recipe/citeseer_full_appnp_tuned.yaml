# @package _global_
# The best by validation of the 13 settings with reruns in docs/results.csv, from `backbones`.
# Over 10 seeds, its validation accuracy was 77.1% and its test accuracy 78.1%.
defaults:
  - override /dataset: citeseer
  - override /model: appnp

dataset:
  split: full
depth: 64
drop_rate: 0.7
model:
  dropout: 0.1
  hidden: 128
  input_dropout: 0.0
  teleport: 0.1
normalization: aug_norm
train:
  epochs: 400
  lr: 0.004
  weight_decay: 5.0e-05
