# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: citeseer
  - override /model: jknet

dataset:
  split: full
depth: 8
drop_rate: 0.4
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.3
  self_weight: true
  batch_norm: false
train:
  lr: 0.004
  weight_decay: 5.0e-5
  epochs: 400
