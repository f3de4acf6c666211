# @package _global_
dataset:
  _target_: dropedge_lab.datasets.benchmarks.load_benchmark
  name: tolokers
  split: given  # or random
  split_index: all  # or 0 to 9
  split_seed: 0
  fractions: [0.6, 0.2, 0.2]
metric: roc_auc
