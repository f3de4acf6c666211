_target_: dropedge_lab.datasets.planetoid.load_planetoid
name: citeseer
split: full  # full, public or random
split_seed: 0
