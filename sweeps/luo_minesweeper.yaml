description: The classic GNNs of Luo et al. on minesweeper's first three splits, as in their paper
settings:
  seeds: 3
use_recipes: true
grid:
  dataset: minesweeper
  model: [classic_gcn, classic_sage, classic_gat]
