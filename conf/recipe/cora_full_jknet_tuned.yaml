# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: cora
  - override /model: jknet

dataset:
  split: full
depth: 4
drop_rate: 0.95
model:
  batch_norm: false
  dropout: 0.3
  hidden: 128
  self_weight: false
normalization: aug_norm
train:
  epochs: 400
  lr: 0.01
  weight_decay: 0.0001
