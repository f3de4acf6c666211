# @package _global_
# From the scripts of DropEdge's authors.
defaults:
  - override /dataset: pubmed
  - override /model: incepgcn

dataset:
  split: full
depth: 4
drop_rate: 0.5
normalization: bingge
model:
  hidden: 128
  dropout: 0.8
  self_weight: true
  batch_norm: true
train:
  lr: 0.002
  weight_decay: 1.0e-5
  epochs: 400
