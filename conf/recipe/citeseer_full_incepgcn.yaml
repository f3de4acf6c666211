# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: citeseer
  - override /model: incepgcn

dataset:
  split: full
depth: 8
drop_rate: 0.8
normalization: bingge
model:
  hidden: 128
  dropout: 0.5
  self_weight: true
  batch_norm: false
train:
  lr: 0.002
  weight_decay: 0.005
  epochs: 400
