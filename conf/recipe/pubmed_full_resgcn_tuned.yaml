# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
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
