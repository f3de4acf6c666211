# @package _global_
sampler: node
drop_rate: 0.3  # About half of the edges stay.
space:
  drop_rate: choice(0.05, 0.15, 0.3, 0.45, 0.7)
