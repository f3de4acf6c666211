description: Table 2 of Huang et al., each backbone at each depth with and without DropEdge
settings:
  protocol: paper
grid:
  dataset: [cora, citeseer, pubmed]
  model: [gcn, gcn_b, resgcn, jknet, appnp]
  depth: [2, 4, 8, 16, 32, 64]
# Reconstructed from the authors' winning settings.
space:
  drop_rate: choice(0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
  normalization: choice(aug_norm, first_order, bingge, aug_rwalk)
  model.dropout: choice(0.1, 0.3, 0.5, 0.8)
  train.lr: choice(0.001, 0.002, 0.003, 0.004, 0.005, 0.006, 0.007, 0.008, 0.009, 0.01)
  train.weight_decay: choice(1e-5, 5e-5, 1e-4, 5e-4, 1e-3, 5e-3)
model_space: true
