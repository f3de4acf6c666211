# @package _global_
model:
  _target_: dropedge_lab.models.baselines.fastgcn.FastGCN
  hidden: 128
  dropout: 0.5
  batch_size: 256
  samples: null  # draws for each layer; null follows the size and density of the graph
  exact_input: true
train:
  weight_decay: 1.0e-4
  epochs: 100
