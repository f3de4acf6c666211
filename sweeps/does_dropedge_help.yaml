description: Each backbone with and without DropEdge, shallow and deep, by repeated guided searches
extends: backbones_fair
settings:
  search: guided
  prune: true  # As recorded in docs/results.csv.
  trials: 9  # The fewest with which a search varies the drop rate alone twice.
  train.patience: 100
# As a method, DropEdge starts its search at rate 0.5, and not at the lowest.
grid:
  - {dataset: [cora, citeseer], model: [gcn, gcn_b], depth: 2, method: [none, dropedge]}
  - dataset: [cora, citeseer, pubmed]
    model: &backbones [gcn, gcn_b, resgcn, jknet, appnp]
    depth: 4
    method: [none, dropedge]
  - {dataset: citeseer, model: *backbones, depth: 16, method: [none, dropedge]}
  - {dataset: cora, model: *backbones, depth: 32, method: [none, dropedge]}
