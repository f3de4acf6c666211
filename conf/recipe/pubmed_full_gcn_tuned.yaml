# @package _global_
# The best by validation of the 13 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 92.6% and its test accuracy 89.8%.
defaults:
  - override /dataset: pubmed
  - override /model: gcn

dataset:
  split: full
depth: 4
drop_rate: 0.95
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
