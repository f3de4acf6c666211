# @package _global_
# The best by validation of the 23 settings with reruns in docs/results.csv, from `does_dropedge_help`.
# Over 2 seeds, its validation accuracy was 91.5% and its test accuracy 89.8%.
defaults:
  - override /dataset: pubmed
  - override /model: appnp

dataset:
  split: full
depth: 4
drop_rate: 0.3
model:
  dropout: 0.8
  hidden: 128
  input_dropout: 0.0
  teleport: 0.2
normalization: bingge
train:
  epochs: 400
  lr: 0.006
  patience: 100
  weight_decay: 0.001
