# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: cora
  - override /model: incepgcn

dataset:
  split: full
depth: 8
drop_rate: 0.95
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.5
  self_weight: false
  batch_norm: false
train:
  lr: 0.01
  weight_decay: 0.001
  epochs: 400
