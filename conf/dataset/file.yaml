# A whole graph in one file. docs/data.md explains each setting.
_target_: dropedge_lab.datasets.file.load_file
path: ???  # .graphml, .gml, .gexf or .mtx
name: null

# Attributes of the nodes
label: null
columns: null
types: {}  # as in dataset.types.zip=category; also for the edges' attributes
categorical: null
split_column: null
unlabelled: null  # the labels that mark a node to predict
missing: fill  # or refuse a gap in a feature

# An attribute of the edges
weight: null
repeated: max  # or sum or count

task: null  # classes, multilabel or regression; null takes what the labels make plain
directed: false  # true keeps each edge's direction
time: null  # the nodes' attribute with the times, for split=time
split: null  # given, random or time
split_seed: 0
fractions: [0.6, 0.2, 0.2]
