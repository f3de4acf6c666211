# @package _global_
depth: 16  # steps
model:
  _target_: dropedge_lab.models.label_propagation.LabelPropagation
  alpha: 0.8
train:
  epochs: 1  # there is nothing to learn
space:
  model.alpha: choice(0.3, 0.6, 0.8, 0.9, 0.99)
