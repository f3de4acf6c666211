_target_: dropedge_lab.datasets.sbm.make_sbm
nodes: 10000
edges: 100000
features: 64
classes: 8
homophily: 0.7  # the share of edges drawn within a class; the rest join any two nodes
signal: 1.5  # the length of a class's mean features, against unit noise
inductive: false
graph_seed: 0
split_seed: 0
