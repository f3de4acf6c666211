description: Does a method help? Each is tuned as hard as the model alone, and tested against it
settings:
  search: guided
  trials: 16
  repeats: 5
  train.patience: 100
grid:
  dataset: cora
  model: gcn_b
  depth: [2, 4, 8, 16]
  method: [none, dropedge, pairnorm]
# Searched in every arm, from the same starting points. Each method's file adds its own settings.
space:
  normalization: choice(aug_norm, aug_rwalk)
  model.dropout: choice(0.1, 0.3, 0.5, 0.8)
  train.lr: choice(0.002, 0.005, 0.01)
  train.weight_decay: choice(1e-5, 1e-4, 5e-4, 2e-3)
model_space: true
