# @package _global_
drop_rate: 0.5
space:
  drop_rate: choice(0.1, 0.3, 0.5, 0.7, 0.9)
