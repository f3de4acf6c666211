# @package _global_
# The best by validation of the 41 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 77.0% and its test accuracy 78.9%.
defaults:
  - override /dataset: citeseer
  - override /model: gcn

dataset:
  split: full
depth: 2
drop_rate: 0.5
model:
  batch_norm: false
  dropout: 0.5
  hidden: 128
  self_weight: false
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  patience: 100
  weight_decay: 0.0005
