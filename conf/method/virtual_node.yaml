# @package _global_
method:
  _target_: dropedge_lab.methods.virtual_node.VirtualNode
  weight: 1.0  # of its edges
space:
  method.weight: choice(0.1, 0.3, 1.0, 3.0)
