# @package _global_
# The best by validation of the 3 settings with reruns in docs/results.csv, from `backbones`.
# Over 5 seeds, its validation accuracy was 92.5% and its test accuracy 90.2%.
defaults:
  - override /dataset: pubmed
  - override /model: jknet

dataset:
  split: full
depth: 4
drop_rate: 0.7
model:
  batch_norm: false
  dropout: 0.3
  hidden: 128
  self_weight: true
normalization: aug_rwalk
train:
  epochs: 400
  lr: 0.01
  weight_decay: 0.0005
