description: Section 5.3.1 of Huang et al., DropEdge with and without dropout
extends: huang_tables4_5
settings:
  seeds: 10
grid:
  dataset: [cora, citeseer]
  model: gcn
  depth: 4
  model.dropout: [0.0, 0.5]  # The paper gives neither rate.
  drop_rate: [0.0, 0.5]
