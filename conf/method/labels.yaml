# @package _global_
method:
  _target_: dropedge_lab.methods.labels.Labels
  shown: 0.6
space:
  method.shown: choice(0.4, 0.6, 0.8)
