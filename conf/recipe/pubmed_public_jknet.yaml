# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: pubmed
  - override /model: jknet

dataset:
  split: public
depth: 32
drop_rate: 0.3
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.8
  self_weight: false
  batch_norm: false
train:
  lr: 0.001
  weight_decay: 0.005
  epochs: 400
