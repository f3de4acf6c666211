# @package _global_
method:
  _target_: dropedge_lab.methods.nodenorm.NodeNorm
  root: 2.0
space:
  method.root: choice(1.0, 2.0, 3.0)
