# @package _global_
model:
  _target_: dropedge_lab.models.gat.GAT
  hidden: 64  # all heads together
  heads: 8
  dropout: 0.6
train:
  lr: 0.005
