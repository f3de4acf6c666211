# @package _global_
# The best by validation of the 61 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 89.9% and its test accuracy 87.3%.
defaults:
  - override /dataset: cora
  - override /model: gcn

dataset:
  split: full
depth: 2
drop_rate: 0.0
model:
  batch_norm: false
  dropout: 0.3
  hidden: 128
  self_weight: false
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  patience: 100
  weight_decay: 5.0e-05
