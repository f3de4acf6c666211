# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: pubmed
  - override /model: jknet

dataset:
  split: full
depth: 4
drop_rate: 0.7
model:
  batch_norm: false
  dropout: 0.3
  hidden: 128
  self_weight: true
normalization: aug_rwalk
train:
  epochs: 400
  lr: 0.01
  weight_decay: 0.0005
