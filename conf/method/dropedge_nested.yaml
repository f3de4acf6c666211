# @package _global_
sampler: nested
drop_rate: 0.5
space:
  drop_rate: choice(0.1, 0.3, 0.5, 0.7, 0.9)
  sampler.growth: choice(0.25, 0.5, 1.0)
