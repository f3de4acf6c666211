# docs/reading.md explains each setting. null means: detect it from the files.
_target_: dropedge_lab.datasets.csv.load_csv
edges: ???
nodes: null  # needed to train
features: null  # a .npy, a sparse .npz or a JSON map from node to feature indices
name: null

# Columns of the node table
id: null
label: null
columns: null
categorical: null
split_column: null

# Columns of the edge list
source: null
target: null
weight: null

# For files that can be read in two ways
separator: null
header: null
decimal: null
comments: null
feature_rows: null

split: null  # given or random
split_seed: 0
fractions: [0.6, 0.2, 0.2]
