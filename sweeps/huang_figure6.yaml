description: Figure 6 of Huang et al., each backbone at depths 4 and 6 with and without DropEdge
# The paper gives no settings for it. All backbones get the same.
settings:
  model.dropout: 0.5
  train.lr: 0.005
  train.weight_decay: 5.0e-4
  table: depth
grid:
  dataset: [cora, citeseer]
  model: [gcn, gcn_b, resgcn, jknet, appnp]
  depth: [4, 6]
  drop_rate: [0.0, 0.5]
