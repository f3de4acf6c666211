description: What a search has to beat on the full split, each backbone's defaults and its authors' recipe
settings:
  seeds: 5
grid:
  - {dataset: [cora, citeseer, pubmed], model: [gcn, gcn_b, resgcn, jknet, appnp]}
  - recipe: [cora_full_gcn_b, citeseer_full_gcn_b, pubmed_full_gcn_b]
  - recipe: [cora_full_jknet, citeseer_full_jknet, pubmed_full_jknet]
