# @package _global_
dataset:
  _target_: dropedge_lab.datasets.benchmarks.load_benchmark
  name: questions
  split: given  # or random, or time
  split_index: all  # or 0 to 9
  split_seed: 0
  fractions: [0.6, 0.2, 0.2]
  time_file: null  # for split=time: a table of each node's number and time
  time: null  # its column of times, if it has several
metric: roc_auc
