description: Can a backbone with DropEdge and a consistency loss beat GRAND on the public split?
settings:
  dataset.split: public
  search: guided
  prune: true  # As recorded in docs/results.csv.
  trials: 9
  repeats: 5
  method: dropedge+consistency
  model.hidden: 64
  train.epochs: 1500
  train.patience: 100
  train.weight_decay: 5.0e-4
grid:
  - {dataset: [cora, citeseer], model: appnp, depth: 10, model.input_dropout: 0.5}
  - {dataset: [cora, citeseer], model: gcnii, depth: 16}
# The methods' files add the drop rate, and the strength and temperature of the loss.
space:
  model.dropout: choice(0.3, 0.5, 0.6, 0.8)
model_space: true
