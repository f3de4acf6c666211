# @package _global_
dataset:
  _target_: dropedge_lab.datasets.benchmarks.load_benchmark
  name: amazon_photo
  raw_features: false  # true keeps the file's values, which are otherwise made 0 or 1
  split: random
  split_seed: 0
  fractions: [0.6, 0.2, 0.2]
  time_file: null  # for split=time: a table of each node's number and time
  time: null  # its column of times, if it has several
metric: accuracy
