description: Find the best model for your own graph, and predict with it
recommend: true
race: true
settings:
  seeds: 3
  model.hidden: 64
  train.epochs: 2000  # Few get there: a model trains for as long as it improves.
  train.patience: 50
  train.select_by: val_loss  # It is steadier than the score, and the ensemble is chosen by it.
# The cheap and the most often useful come first, in case time runs out. A model that is not listed,
# such as model=jknet, runs in the blocks with no `model.*` setting.
grid:
  - {model: trees_no_graph}
  - {model: trees}
  - {model: label_propagation, train.epochs: 1}
  - {model: classic_sage, model.dropout: 0.3, method: graph_features+labels, method.hops: 0}
  - {model: trees, model.random_cuts: true, model.leaves: 31, model.min_leaf: 5}
  - model: classic_gcn
    model.hidden: 128
    train.weight_decay: 1.0e-4
    method: graph_features+correct_smooth
    method.hops: 0
    method.smoothing: 0.0
  # This suits words as features, and neighbours that share a class.
  - {model: appnp, model.input_dropout: 0.5, model.teleport: 0.2}
  - model: mlp
    depth: 3
    model.dropout: 0.3
    train.weight_decay: 1.0e-3
    method: graph_features+correct_smooth
    method.hops: 2
    method.smoothing: 0.0
  - model: classic_gcn
    depth: 8
    model.dropout: 0.2
    train.weight_decay: 1.0e-4
    method: graph_features+labels
    method.hops: 0
  - {model: classic_gat, model.dropout: 0.3, method: graph_features+labels, method.hops: 0}
  - {model: gcn_b, model.dropout: 0.6, method: correct_smooth, method.smoothing: 0.2}
  - {model: mlp, model.dropout: 0.5}
  - {model: trees, model.leaves: 4, model.min_leaf: 20, model.rate: 0.08}
  # Only on a directed graph: one that reads the two directions apart, and one that reads neither.
  - {model: dirgnn, depth: 3, model.dropout: 0.3, method: graph_features, method.hops: 0}
  - {model: trees, model.in_and_out: false}
  # With no counts or edge columns, in case those mislead.
  - {model: classic_sage, depth: 3, model.dropout: 0.2, model.norm: none, method: labels}
  - model: classic_sage
    depth: 4
    model.dropout: 0.2
    model.norm: layer
    train.weight_decay: 1.0e-4
    method: graph_features+labels
    method.hops: 0
    method.shown: 0.8
  # Deep and barely regularised, for many labels that depend on distant nodes (Luo et al. 2024).
  - {model: classic_gcn, depth: 12, model.dropout: 0.2, train.weight_decay: 0.0, train.patience: 200}
  - {model: gcnii, depth: 16, model.dropout: 0.5, train.patience: 100}
  - {model: graphsage, model.dropout: 0.5, train.weight_decay: 5.0e-4, method: dropedge, drop_rate: 0.3}
  - {model: classic_sage, depth: 3, model.hidden: 128, train.lr: 0.005, method: graph_features+labels}
  - model: classic_sage
    depth: 12
    model.dropout: 0.2
    train.weight_decay: 0.0
    train.patience: 200
    method: labels
