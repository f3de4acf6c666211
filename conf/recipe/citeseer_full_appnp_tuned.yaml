# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: citeseer
  - override /model: appnp

dataset:
  split: full
depth: 64
drop_rate: 0.7
model:
  dropout: 0.1
  hidden: 128
  input_dropout: 0.0
  teleport: 0.1
normalization: aug_norm
train:
  epochs: 400
  lr: 0.004
  weight_decay: 5.0e-05
