_target_: dropedge_lab.datasets.ogb.load_ogb
root: ???  # the folder that holds raw/ and split/, such as dataset/ogbn_arxiv
name: null
task: null  # classes, multilabel or regression; null takes what the labels make plain
directed: false  # true keeps each edge's direction
time: null  # the file in raw/ with the times, for split=time
split: given  # or random, or time
split_index: 0
split_seed: 0
fractions: [0.6, 0.2, 0.2]
