# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: pubmed
  - override /model: gcn_b

dataset:
  split: public
depth: 2
drop_rate: 0.3
normalization: aug_rwalk
model:
  hidden: 128
  dropout: 0.5
  self_weight: true
  batch_norm: false
train:
  lr: 0.003
  weight_decay: 0.005
  epochs: 400
