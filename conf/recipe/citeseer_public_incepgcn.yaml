# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: citeseer
  - override /model: incepgcn

dataset:
  split: public
depth: 4
drop_rate: 0.95
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.8
  self_weight: false
  batch_norm: false
train:
  lr: 0.005
  weight_decay: 0.001
  epochs: 400
