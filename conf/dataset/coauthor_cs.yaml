# @package _global_
dataset:
  _target_: dropedge_lab.datasets.benchmarks.load_benchmark
  name: coauthor_cs
  split: random
  split_seed: 0
  fractions: [0.6, 0.2, 0.2]
metric: accuracy
