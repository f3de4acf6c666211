# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: citeseer
  - override /model: jknet

dataset:
  split: public
depth: 16
drop_rate: 0.5
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.8
  self_weight: true
  batch_norm: false
train:
  lr: 0.006
  weight_decay: 0.001
  epochs: 400
