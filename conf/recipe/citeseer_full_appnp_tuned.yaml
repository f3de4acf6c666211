# @package _global_
# The best by validation of the 19 settings with reruns in docs/results.csv, from `input_dropout`.
# Over 2 seeds, its validation accuracy was 77.1% and its test accuracy 79.7%.
defaults:
  - override /dataset: citeseer
  - override /model: appnp

dataset:
  split: full
depth: 8
drop_rate: 0.0
model:
  dropout: 0.3
  hidden: 128
  input_dropout: 0.8
  teleport: 0.2
normalization: aug_norm
train:
  epochs: 400
  lr: 0.007
  patience: 100
  weight_decay: 5.0e-05
