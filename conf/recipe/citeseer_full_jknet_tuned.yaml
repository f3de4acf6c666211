# @package _global_
# The best by validation of the 30 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 76.8% and its test accuracy 78.1%.
defaults:
  - override /dataset: citeseer
  - override /model: jknet

dataset:
  split: full
depth: 16
drop_rate: 0.5
model:
  batch_norm: false
  dropout: 0.8
  hidden: 128
  self_weight: false
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  patience: 100
  weight_decay: 1.0e-05
