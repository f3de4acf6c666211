_target_: dropedge_lab.datasets.npz.load_npz
path: ???
name: null
unlabelled: null  # the labels that mark a node to predict
split: null  # given or random; null takes the file's own if it has one
split_index: 0
split_seed: 0
fractions: [0.6, 0.2, 0.2]
