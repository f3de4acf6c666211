description: Does DropEdge help three backbones on Cora? A small, fair comparison, in a few minutes
extends: methods
settings:
  trials: 6  # The fewest with which a search varies a method's own settings.
  seeds: 5
  model.hidden: 32
  train.epochs: 100
grid:
  - {dataset: cora, model: gcn_b, depth: 8, method: [none, dropedge, pairnorm]}
  - {dataset: cora, model: jknet, depth: 4, method: [none, dropedge]}
  - {dataset: cora, model: appnp, depth: 8, method: [none, dropedge]}
