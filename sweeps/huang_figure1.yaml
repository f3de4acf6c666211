description: Figure 1 of Huang et al., GCN-4 and GCN-8 with and without DropEdge
extends: huang_dropout  # The paper gives no settings for it, so these are its ablations'.
grid:
  dataset: cora
  model: gcn
  depth: [4, 8]
  drop_rate: [0.0, 0.5]
