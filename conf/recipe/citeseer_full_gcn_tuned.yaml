# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: citeseer
  - override /model: gcn

dataset:
  split: full
depth: 2
drop_rate: 0.8
model:
  batch_norm: false
  dropout: 0.8
  hidden: 128
  self_weight: false
normalization: bingge
train:
  epochs: 400
  lr: 0.004
  weight_decay: 5.0e-05
