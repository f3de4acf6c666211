# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: cora
  - override /model: incepgcn

dataset:
  split: public
depth: 64
drop_rate: 0.6
normalization: aug_rwalk
model:
  hidden: 128
  dropout: 0.3
  self_weight: false
  batch_norm: false
train:
  lr: 0.004
  weight_decay: 5.0e-5
  epochs: 400
