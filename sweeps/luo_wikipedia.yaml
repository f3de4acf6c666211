description: The classic GNNs of Luo et al. on the ten splits of the filtered Squirrel and Chameleon
settings:
  seeds: 10
use_recipes: true
grid:
  dataset: [squirrel_filtered, chameleon_filtered]
  model: [classic_gcn, classic_sage, classic_gat]
