description: Three backbones at two depths on Cora, in a few minutes on two cores
extends: backbones
settings:
  search: guided
  trials: 8
  seeds: 3
  train.epochs: 200
  train.patience: 50
grid:
  - {dataset: cora, model: gcn_b, depth: [2, 4]}
  - {dataset: cora, model: [jknet, appnp], depth: [4, 8]}
