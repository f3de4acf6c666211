# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: cora
  - override /model: appnp

dataset:
  split: full
depth: 64
drop_rate: 0.95
model:
  dropout: 0.3
  hidden: 128
  input_dropout: 0.0
  teleport: 0.2
normalization: aug_rwalk
train:
  epochs: 400
  lr: 0.008
  weight_decay: 5.0e-05
