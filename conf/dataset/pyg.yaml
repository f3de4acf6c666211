_target_: dropedge_lab.datasets.pyg.load_pyg
class_name: ???  # in torch_geometric.datasets, such as WebKB
name: null  # its `name` argument, such as Texas
root: null  # default: <data_dir>/pyg/<class_name>
args: null  # its other arguments, as dataset.args.KEY=VALUE
weight: null  # the edge attribute with the weights; false ignores them
unlabelled: null  # the labels that mark a node to predict
task: null  # classes, multilabel or regression; null takes what the labels make plain
directed: false  # true keeps each edge's direction
time: null  # the nodes' attribute with the times, for split=time
split: null  # given, random or time; null takes the data's masks if it has them
split_index: 0
split_seed: 0
fractions: [0.6, 0.2, 0.2]
