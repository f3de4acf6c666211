_target_: dropedge_lab.datasets.ogb.load_ogb
root: ???  # the folder that holds raw/ and split/, such as dataset/ogbn_arxiv
name: null
split: given  # or random
split_index: 0
split_seed: 0
fractions: [0.6, 0.2, 0.2]
