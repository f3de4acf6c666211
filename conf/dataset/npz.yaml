_target_: dropedge_lab.datasets.npz.load_npz
path: ???
name: null
unlabelled: null  # the labels that mark a node to predict
task: null  # classes, multilabel or regression; null takes what the labels make plain
directed: false  # true keeps each edge's direction
time: null  # the array with the times, for split=time
split: null  # given, random or time; null takes the file's own if it has one
split_index: 0
split_seed: 0
fractions: [0.6, 0.2, 0.2]
