description: The classic GCN's recipe on minesweeper, with and without DropEdge
extends: luo_minesweeper
grid:
  dataset: minesweeper
  model: classic_gcn
  method: [none, dropedge]
  drop_rate: 0.1  # The mildest rate in the space of `backbones`.
