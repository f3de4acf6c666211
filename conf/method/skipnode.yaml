# @package _global_
method:
  _target_: dropedge_lab.methods.skipnode.SkipNode
  skip_rate: 0.5
  by_degree: false
space:
  method.skip_rate: choice(0.1, 0.3, 0.5, 0.7, 0.9)
  method.by_degree: choice(false, true)
