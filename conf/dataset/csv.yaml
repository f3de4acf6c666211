# docs/data.md explains each setting. null means: detect it from the files.
_target_: dropedge_lab.datasets.csv.load_csv
edges: ???
nodes: null  # needed to train
features: null  # a second table, a .npy, a sparse .npz or a JSON map from node to feature indices
name: null

# Columns of the node table
id: null
label: null
columns: null
types: {}  # as in dataset.types.zip=category; also for the edge list's columns
categorical: null
split_column: null
nodes_header: true  # false numbers the columns from 1
unlabelled: null  # the labels that mark a node to predict
missing: fill  # or refuse a gap in a feature

# Columns of the edge list
source: null
target: null
weight: null
unknown_nodes: refuse  # or keep the nodes that the table lacks, or drop their edges
repeated: max  # or sum or count

# For files that can be read in two ways
bipartite: null
separator: null
header: null
decimal: null
comments: null
feature_rows: null

task: null  # classes, multilabel or regression; null takes what the labels make plain
directed: false  # true keeps each edge's direction
time: null  # the node table's column with the times, for split=time
split: null  # given, random or time
split_seed: 0
fractions: [0.6, 0.2, 0.2]
