# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: citeseer
  - override /model: resgcn

dataset:
  split: full
depth: 8
drop_rate: 0.3
model:
  alpha: 1.0
  batch_norm: false
  dropout: 0.3
  hidden: 128
  self_weight: true
  skip: stack
normalization: aug_norm
train:
  epochs: 400
  lr: 0.007
  weight_decay: 1.0e-05
