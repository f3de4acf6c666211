# @package _global_
depth: 1  # KLED ignores it
model:
  _target_: dropedge_lab.models.baselines.kled.KLED
  alpha: 0.1
train:
  epochs: 1  # there is nothing to learn
space:
  model.alpha: choice(0.01, 0.1, 0.3, 1.0, 3.0)
