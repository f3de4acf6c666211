# @package _global_
model:
  _target_: dropedge_lab.models.baselines.graphsage_sampled.SampledGraphSAGE
  hidden: 128
  dropout: 0.8
  batch_size: 256
  input_fanout: 25
  fanout: 10
train:
  epochs: 40
  weight_decay: 1.0e-4
