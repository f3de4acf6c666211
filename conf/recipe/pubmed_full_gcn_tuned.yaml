# @package _global_
# The best by validation of the 2 settings with reruns in docs/results.csv, from `backbones`.
# Over 5 seeds, its validation accuracy was 91.6% and its test accuracy 89.5%.
defaults:
  - override /dataset: pubmed
  - override /model: gcn

dataset:
  split: full
depth: 4
drop_rate: 0.7
model:
  batch_norm: false
  dropout: 0.8
  hidden: 128
  self_weight: true
normalization: first_order
train:
  epochs: 400
  lr: 0.008
  weight_decay: 0.005
