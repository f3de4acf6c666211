# @package _global_
method:
  _target_: dropedge_lab.methods.diffusion.Diffusion
  teleport: 0.15
  neighbours: 32  # the most entries that a node keeps
  threshold: 0.0  # the least entry that is kept
  tolerance: 1.0e-4  # a smaller one is more exact, and slower
space:
  method.teleport: choice(0.05, 0.15, 0.3)
  method.neighbours: choice(16, 32, 64)
