# @package _global_
model:
  _target_: dropedge_lab.models.pyg.PyGModel
  class_name: GCN  # in torch_geometric.nn, or your own as module.Name
  hidden: 64
  dropout: 0.5
  args: null  # its other arguments, as model.args.KEY=VALUE
