# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: citeseer
  - override /model: jknet

dataset:
  split: full
depth: 16
drop_rate: 0.8
model:
  batch_norm: false
  dropout: 0.5
  hidden: 128
  self_weight: true
normalization: aug_rwalk
train:
  epochs: 400
  lr: 0.008
  weight_decay: 0.001
