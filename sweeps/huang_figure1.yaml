description: Figure 1 of Huang et al., GCN-4 and GCN-8 with and without DropEdge
# The paper gives no settings for it. At a decay of 5e-4, GCN-8 never starts to learn in either arm.
settings:
  train.lr: 0.005
  train.weight_decay: 1.0e-4
  table: depth
grid:
  dataset: cora
  model: gcn
  depth: [4, 8]
  drop_rate: [0.0, 0.5]
