description: Tables 4 and 5 of Huang et al., DropEdge against a random graph and a GLASSO graph
settings:
  model.hidden: 256
  train.lr: 0.005
  train.weight_decay: 5.0e-4
  seeds: 20
  table: depth
grid:
  dataset: [cora, citeseer, pubmed]
  model: gcn_b
  depth: 6
  sampler: [uniform, erdos_renyi, glasso]
  drop_rate: [0.0, 0.5]  # The paper gives no rate.
