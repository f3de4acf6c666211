# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: citeseer
  - override /model: gcn_b

dataset:
  split: public
depth: 2
drop_rate: 0.8
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.3
  self_weight: false
  batch_norm: false
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 400
