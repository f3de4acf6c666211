# @package _global_
# The best by validation of the 41 settings with reruns in docs/results.csv, from `backbones`.
# Over 10 seeds, its validation accuracy was 90.4% and its test accuracy 87.3%.
defaults:
  - override /dataset: cora
  - override /model: appnp

dataset:
  split: full
depth: 64
drop_rate: 0.95
model:
  dropout: 0.3
  hidden: 128
  input_dropout: 0.0
  teleport: 0.2
normalization: aug_rwalk
train:
  epochs: 400
  lr: 0.008
  weight_decay: 5.0e-05
