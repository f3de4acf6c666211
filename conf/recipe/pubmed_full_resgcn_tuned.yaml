# @package _global_
# The best by validation of the 3 settings with reruns in docs/results.csv, from `backbones`.
# Over 5 seeds, its validation accuracy was 92.2% and its test accuracy 89.4%.
defaults:
  - override /dataset: pubmed
  - override /model: resgcn

dataset:
  split: full
depth: 4
drop_rate: 0.1
model:
  alpha: 0.5
  batch_norm: true
  dropout: 0.5
  hidden: 128
  self_weight: true
  skip: layer
normalization: first_order
train:
  epochs: 400
  lr: 0.008
  weight_decay: 0.001
