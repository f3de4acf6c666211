# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: pubmed
  - override /model: incepgcn

dataset:
  split: public
depth: 4
drop_rate: 0.2
normalization: aug_norm
model:
  hidden: 128
  dropout: 0.3
  self_weight: false
  batch_norm: false
train:
  lr: 0.003
  weight_decay: 0.005
  epochs: 400
