# @package _global_
# The best by validation of the 12 settings with reruns in docs/results.csv, from `backbones`.
# Over 5 seeds, its validation accuracy was 91.3% and its test accuracy 89.9%.
defaults:
  - override /dataset: pubmed
  - override /model: appnp

dataset:
  split: full
depth: 8
drop_rate: 0.5
model:
  dropout: 0.1
  hidden: 128
  input_dropout: 0.0
  teleport: 0.5
normalization: bingge
train:
  epochs: 400
  lr: 0.006
  weight_decay: 0.0005
