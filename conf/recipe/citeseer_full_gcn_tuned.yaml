# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: citeseer
  - override /model: gcn

dataset:
  split: full
depth: 4
drop_rate: 0.95
model:
  batch_norm: false
  dropout: 0.3
  hidden: 128
  self_weight: true
normalization: bingge
train:
  epochs: 400
  lr: 0.001
  weight_decay: 1.0e-05
