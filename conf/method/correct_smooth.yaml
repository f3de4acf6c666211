# @package _global_
method:
  _target_: dropedge_lab.methods.correct_smooth.CorrectSmooth
  correction: 0.9
  smoothing: 0.5
  steps: 20
space:
  method.correction: choice(0.0, 0.5, 0.9, 1.0)
  method.smoothing: choice(0.0, 0.2, 0.5, 0.8)
