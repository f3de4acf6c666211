description: Table 6 of Huang et al., uniform against feature-weighted dropping
settings:
  table: depth
use_recipes: true
grid:
  dataset: [cora, citeseer, pubmed]
  model: gcn_b
  depth: 4
  sampler: [uniform, feature]
