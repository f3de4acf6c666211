_target_: dropedge_lab.datasets.reddit.load_reddit_dgl
