# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: pubmed
  - override /model: appnp

dataset:
  split: full
depth: 8
drop_rate: 0.5
model:
  dropout: 0.1
  hidden: 128
  input_dropout: 0.0
  teleport: 0.5
normalization: bingge
train:
  epochs: 400
  lr: 0.006
  weight_decay: 0.0005
