# @package _global_
method:
  _target_: dropedge_lab.methods.consistency.Consistency
  passes: 2
  strength: 1.0
  temperature: 0.5
space:
  method.strength: choice(0.3, 0.7, 1.0, 2.0)
  method.temperature: choice(0.2, 0.3, 0.5)
