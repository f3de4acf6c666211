# @package _global_
# The best by validation of the 14 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 92.4% and its test accuracy 90.4%.
defaults:
  - override /dataset: pubmed
  - override /model: gcn_b

dataset:
  split: full
depth: 4
drop_rate: 0.8
model:
  batch_norm: false
  dropout: 0.5
  hidden: 128
  self_weight: true
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  patience: 100
  weight_decay: 0.0005
