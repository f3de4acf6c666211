# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: cora
  - override /model: gcn_b

dataset:
  split: full
depth: 4
drop_rate: 0.3
normalization: first_order
model:
  hidden: 128
  dropout: 0.8
  self_weight: false
  batch_norm: false
train:
  lr: 0.01
  weight_decay: 0.005
  epochs: 400
