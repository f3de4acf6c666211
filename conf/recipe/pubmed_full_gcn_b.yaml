# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: pubmed
  - override /model: gcn_b

dataset:
  split: full
depth: 4
drop_rate: 0.7
normalization: bingge
model:
  hidden: 128
  dropout: 0.5
  self_weight: true
  batch_norm: true
train:
  lr: 0.01
  weight_decay: 0.001
  epochs: 400
