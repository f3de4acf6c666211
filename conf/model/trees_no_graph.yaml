# @package _global_
defaults:
  - trees
  - _self_
model:
  graph: false
  column_share: 0.7
