# @package _global_
# The best by validation of the 39 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 77.3% and its test accuracy 78.8%.
defaults:
  - override /dataset: citeseer
  - override /model: appnp

dataset:
  split: full
depth: 4
drop_rate: 0.5
model:
  dropout: 0.8
  hidden: 128
  input_dropout: 0.0
  teleport: 0.1
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  patience: 100
  weight_decay: 1.0e-05
