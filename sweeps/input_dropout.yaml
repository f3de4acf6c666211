description: APPNP-8 on the full split, by a search that includes input dropout and with no search
extends: does_dropedge_help
settings:
  trials: 16
  model: appnp
  depth: 8
  method: none
grid:
  - {dataset: [cora, citeseer], model.input_dropout: "choice(0.0, 0.3, 0.5, 0.8)"}
  - &unsearched
    dataset: cora
    normalization: aug_norm
    model.dropout: 0.5
    model.input_dropout: 0.5
    model.teleport: 0.1
    train.lr: 0.01
    train.weight_decay: 5.0e-5
  - {<<: *unsearched, dataset: citeseer, model.teleport: 0.3}
