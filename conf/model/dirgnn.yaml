# @package _global_
model:
  _target_: dropedge_lab.models.dirgnn.DirGNN
  hidden: 128
  dropout: 0.5
  alpha: 0.5  # 1 reads only the targets of a node's arcs, and 0 only the sources
  jumping_knowledge: true  # classify from the maximum over the layers
  unit_rows: false  # scale each node's hidden features to length 1
space:
  model.alpha: choice(0.0, 0.5, 1.0)
  model.jumping_knowledge: choice(false, true)
