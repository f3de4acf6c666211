# @package _global_
method:
  _target_: dropedge_lab.methods.graph_features.GraphFeatures
  hops: 1  # 0 adds only the degrees and the edges' columns
  in_and_out: true
  edge_columns: true
space:
  method.hops: choice(0, 1, 2)
