description: Table 2 of Chen et al., each method at its published depth on the public split
extends: backbones
settings:
  dataset.split: public
  table: best
use_recipes: true
grid:
  # The recipes of gcn_b were tuned with DropEdge, and this row is without it.
  - {dataset: [cora, citeseer, pubmed], model: gcn_b, depth: 2, drop_rate: 0, recipe: null}
  - dataset: [cora, citeseer, pubmed]
    model: [gat, appnp, jknet, incepgcn, gcnii, gcnii_star]
