_target_: dropedge_lab.datasets.planetoid.load_planetoid
name: pubmed
split: full  # full, public or random
split_seed: 0
