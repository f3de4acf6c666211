# @package _global_
# The best by validation of the 2 settings with reruns in docs/results.csv, from `backbones`.
# Over 5 seeds, its validation accuracy was 90.9% and its test accuracy 89.3%.
defaults:
  - override /dataset: pubmed
  - override /model: gcn_b

dataset:
  split: full
depth: 4
drop_rate: 0.1
model:
  batch_norm: true
  dropout: 0.3
  hidden: 128
  self_weight: true
normalization: aug_norm
train:
  epochs: 400
  lr: 0.001
  weight_decay: 0.0001
