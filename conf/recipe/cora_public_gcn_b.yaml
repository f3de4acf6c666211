# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: cora
  - override /model: gcn_b

dataset:
  split: public
depth: 2
drop_rate: 0.6
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.8
  self_weight: false
  batch_norm: false
train:
  lr: 0.007
  weight_decay: 1.0e-5
  epochs: 400
