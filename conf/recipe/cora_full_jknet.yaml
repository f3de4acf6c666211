# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: cora
  - override /model: jknet

dataset:
  split: full
depth: 16
drop_rate: 0.8
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.8
  self_weight: false
  batch_norm: false
train:
  lr: 0.008
  weight_decay: 5.0e-4
  epochs: 400
