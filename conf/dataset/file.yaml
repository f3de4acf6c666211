# A whole graph in one file. docs/data.md explains each setting.
_target_: dropedge_lab.datasets.file.load_file
path: ???  # .graphml, .gml, .gexf or .mtx
name: null

# Attributes of the nodes
label: null
columns: null
categorical: null
split_column: null
unlabelled: null  # the labels that mark a node to predict
missing: refuse  # or fill empty features from the training nodes

# An attribute of the edges
weight: null

task: null  # classes, multilabel or regression; null takes what the labels make plain
directed: false  # true keeps each edge's direction
time: null  # the nodes' attribute with the times, for split=time
split: null  # given, random or time
split_seed: 0
fractions: [0.6, 0.2, 0.2]
