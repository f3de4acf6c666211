# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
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
