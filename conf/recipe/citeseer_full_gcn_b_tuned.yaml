# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: citeseer
  - override /model: gcn_b

dataset:
  split: full
depth: 2
drop_rate: 0.2
model:
  batch_norm: false
  dropout: 0.1
  hidden: 128
  self_weight: true
normalization: bingge
train:
  epochs: 400
  lr: 0.007
  weight_decay: 1.0e-05
