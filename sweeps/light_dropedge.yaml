description: Plain 32-layer GCNs with and without DropEdge at the low rate of 0.1
extends: does_dropedge_help
# From a start at rate 0.5, nine trials seldom find settings at which these models train.
grid:
  dataset: cora
  model: [gcn_b, gcn]
  depth: 32
  method: [none, dropedge]
  drop_rate: 0.1
