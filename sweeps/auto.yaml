description: Find and recommend a model, depth and drop rate for your own graph
recommend: true
race: true
settings:
  protocol: fair
  search: guided
  trials: 8
  seeds: 5
  vary_split: true
  model.hidden: 64
  train.epochs: 2000  # Few get there: a model trains for as long as it improves.
  train.patience: 50
# The models most likely to do well come first, in case time runs out.
# A model that is not listed here, such as model=jknet, runs in the blocks with no `model.*` setting.
grid:
  - {model: mlp, depth: 2, drop_rate: 0, model.input_dropout: 0.0}
  # These give a node's own features separate weights, which suits heterophilous graphs.
  - {model: graphsage, depth: [2, 4]}
  - {model: classic_sage, depth: 3, model.norm: batch}
  - {model: classic_gat, depth: 3, model.norm: batch}
  # Deep and barely regularised, for many labels that depend on distant nodes (Luo et al. 2024).
  - model: classic_gcn
    depth: 12
    model.dropout: choice(0.1, 0.2)
    train.weight_decay: choice(0, 1e-5)
  - {model: resgcn, depth: [4, 8], model.self_weight: true}
  # These average over neighbours, which suits homophilous graphs with few labels.
  - {model: gcn_b, depth: 2}
  - {model: appnp, depth: 8, model.teleport: 'choice(0.1, 0.2, 0.5)'}
  - model: gcnii
    depth: 16
    model.alpha: choice(0.1, 0.5)
    model.lamda: choice(0.5, 1.5)
    model.conv_weight_decay: choice(5e-4, 0.01)
# The space is narrow, so that even a search of one trial trains a sound model.
space:
  drop_rate: choice(0.1, 0.2, 0.4, 0.6, 0.8)
  model.dropout: choice(0.1, 0.3, 0.5)
  train.lr: choice(0.005, 0.01, 0.02)
  train.weight_decay: choice(1e-5, 1e-4, 5e-4, 2e-3)
