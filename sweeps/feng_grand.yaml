description: GRAND with the settings of Feng et al., on the public split
settings:
  dataset.split: public
  seeds: 5
use_recipes: true
grid:
  dataset: [cora, citeseer, pubmed]
  model: grand
