# @package _global_
# The best by validation of the 34 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 90.2% and its test accuracy 87.6%.
defaults:
  - override /dataset: cora
  - override /model: jknet

dataset:
  split: full
depth: 32
drop_rate: 0.9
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
