description: Table 3 of Chen et al., five backbones at each depth on the public split
extends: backbones
settings:
  dataset.split: public
  table: depth
use_recipes: true
grid:
  - {dataset: [cora, citeseer, pubmed], model: [gcn_b, jknet], depth: [2, 4, 8, 16, 32, 64]}
  - {dataset: [cora, citeseer], model: incepgcn, depth: [2, 4, 8, 16, 32, 64]}
  # The paper ran out of memory at the two greater depths.
  - {dataset: pubmed, model: incepgcn, depth: [2, 4, 8, 16]}
  # GCNII uses the same recipe at every depth.
  - recipe:
      - cora_public_gcnii
      - cora_public_gcnii_star
      - citeseer_public_gcnii
      - citeseer_public_gcnii_star
      - pubmed_public_gcnii
      - pubmed_public_gcnii_star
    depth: [2, 4, 8, 16, 32, 64]
