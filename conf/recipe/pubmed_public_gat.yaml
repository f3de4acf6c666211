# @package _global_
# The settings of Veličković et al. 2018 for Cora; the stopping rule is ours.
defaults:
  - override /dataset: pubmed
  - override /model: gat

dataset:
  split: public
depth: 2
drop_rate: 0.0
model:
  hidden: 64
  heads: 8
  dropout: 0.6
train:
  lr: 0.005
  weight_decay: 5.0e-4
  epochs: 1000
  patience: 100
  select_by: val_loss
