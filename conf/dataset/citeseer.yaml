_target_: dropedge_lab.datasets.planetoid.load_planetoid
name: citeseer
split: full  # full, public, random or time
split_seed: 0
fractions: [0.6, 0.2, 0.2]
time_file: null  # for split=time: a table of each node's number and time
time: null  # its column of times, if it has several
