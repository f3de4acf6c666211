# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: cora
  - override /model: gcn_b

dataset:
  split: full
depth: 4
drop_rate: 0.9
model:
  batch_norm: true
  dropout: 0.5
  hidden: 128
  self_weight: false
normalization: aug_rwalk
train:
  epochs: 400
  lr: 0.008
  weight_decay: 0.005
