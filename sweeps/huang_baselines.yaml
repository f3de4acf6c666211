description: The baselines in Table 3 of Huang et al., and DAGNN with and without DropEdge
settings:
  protocol: paper
  table: best
grid:
  # KLED learns nothing, so only its own setting is searched.
  - {dataset: [cora, citeseer, pubmed], model: kled, train.lr: 0.01, train.weight_decay: 0.0}
  - {dataset: [cora, citeseer, pubmed], model: [dcnn, gat, fastgcn, asgcn, graphsage_sampled]}
  - dataset: [cora, citeseer, pubmed]
    model: dagnn
    depth: [2, 4, 8, 16, 32, 64]
    drop_rate: choice(0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
# The paper quotes these rows from others, so this space is ours. It includes each model's defaults.
space:
  model.dropout: choice(0.1, 0.3, 0.5, 0.6, 0.8)
  train.lr: choice(0.001, 0.005, 0.01, 0.05)
  train.weight_decay: choice(1e-5, 5e-5, 1e-4, 5e-4, 1e-3, 5e-3)
model_space: true
