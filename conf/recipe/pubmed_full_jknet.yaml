# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: pubmed
  - override /model: jknet

dataset:
  split: full
depth: 64
drop_rate: 0.5
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.8
  self_weight: true
  batch_norm: true
train:
  lr: 0.005
  weight_decay: 1.0e-4
  epochs: 400
