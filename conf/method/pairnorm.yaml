# @package _global_
method:
  _target_: dropedge_lab.methods.pairnorm.PairNorm
  scale: 1.0
  individually: false
space:
  method.scale: choice(0.1, 1.0, 10.0, 50.0, 100.0)
  method.individually: choice(false, true)
