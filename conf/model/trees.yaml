# @package _global_
model:
  _target_: dropedge_lab.models.trees.Trees
  rate: 0.05  # the learning rate
  leaves: 15
  min_leaf: 10
  column_share: 0.3
  random_cuts: false
  graph: true  # false leaves a node only its own features
  labels: true  # the neighbours' training labels
  in_and_out: true  # a directed graph's two directions, apart
  edge_columns: true
space:
  model.leaves: choice(4, 15, 63)
  model.min_leaf: choice(5, 10, 40)
  model.random_cuts: choice(false, true)
