# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: cora
  - override /model: jknet

dataset:
  split: public
depth: 4
drop_rate: 0.6
normalization: aug_rwalk
model:
  hidden: 128
  dropout: 0.8
  self_weight: false
  batch_norm: false
train:
  lr: 0.001
  weight_decay: 5.0e-4
  epochs: 400
