# Later entries win over earlier ones, and the command line wins over all.
defaults:
  - _self_
  - dataset: cora
  - sampler: uniform
  - model: gcn_b
  - recipe: null
  - depth: null  # a number, or a file in depth/
  - drop_rate: null  # a number, or a file in drop_rate/
  - override hydra/sweeper: dropedge_lab

# One training
depth: 2
drop_rate: 0.0  # the share of edges dropped
normalization: aug_norm
metric: accuracy
seed: 0
train:
  lr: 0.01
  weight_decay: 5.0e-4
  epochs: 400
  patience: null
  patience_by: kept  # or either: a best validation loss or score restarts the wait
  select_by: val_score
  class_weight: none  # or balanced: each class weighs the same in the loss

# The hyper-parameters to search for one model. Each model's file fills this in.
space: {}

# Sweeps
trials: 32  # sets of hyper-parameters that each search tries
seeds: 10  # reruns of the best set
repeats: 1  # independent searches in each arm; their winners share the seeds
protocol: fair  # tune with and without DropEdge; paper tunes only with it
search: random  # or tpe, or guided
prune: false
vary_split: false  # give each seed its own split, if the split is random
minutes: null
trial_minutes: null  # a time limit for each training; train obeys it too
dry_run: false
fresh: false

# Hardware
device: auto
workers: null
threads: null  # OMP_NUM_THREADS, or else by the size of the graph and the model
cluster: null  # a Dask scheduler's address

# Places
name: null
store: runs
tracking_uri: null
data_dir: null
download: true

# Output
table: null
baseline: null
reference: null  # in table=methods, what the others are tested against; by default none
by: null  # in table=methods, the setting whose values are the rows; by default method
format: text
output: null
