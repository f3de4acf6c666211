description: Four backbones at two depths on Cora, in about five minutes on two cores
extends: backbones
settings:
  trials: 12
  seeds: 5
  train.epochs: 200
  train.patience: 50
grid:
  - {dataset: cora, model: gcn_b, depth: [2, 4]}
  - {dataset: cora, model: [resgcn, jknet, appnp], depth: [4, 8]}
