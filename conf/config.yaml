# Each setting's default. The comment beside it is its description in `dropedge-lab --help` and in
# docs/reference.md, under the `##` heading above it. After an edit, run docs/reference.py.

## A training
# Later entries win over earlier ones, and the command line wins over all.
defaults:
  - _self_
  - dataset: cora  # the graph; dataset.* sets its arguments
  - sampler: uniform  # the way of dropping edges at drop_rate; sampler.* sets its arguments
  - model: gcn_b  # the backbone; model.* sets its arguments
  - recipe: null  # saved hyper-parameters, such as cora_public_gcnii
  - depth: null
  - drop_rate: null
  - override hydra/sweeper: dropedge_lab

depth: 2  # layers: a number, shallow (4) or deep (32)
drop_rate: 0.0  # the share of edges dropped: a number, light (0.2) or heavy (0.8)
normalization: aug_norm  # how to normalise the adjacency; or first_order, bingge, aug_rwalk, sym
direction: undirected  # how a model reads a directed graph; or forward, along the arcs, or reverse
metric: null  # by the task: accuracy, average_precision or r2; or macro_f1, micro_f1, roc_auc, rmse, mae
seed: 0  # fixes the initial weights, the dropout and the dropped edges
fold: 0  # from 1, another part of the training nodes validates; all trains on every known label
train:
  lr: 0.01  # the learning rate
  weight_decay: 5.0e-4  # the L2 penalty; with adamw, the decoupled decay
  epochs: 400  # the most epochs
  patience: null  # stop after this many epochs without improvement
  patience_by: kept  # improving is a new best epoch; with either, any best loss or score
  select_by: val_score  # what chooses the best epoch; or val_loss, or last
  class_weight: none  # balanced gives each class the same weight in the loss
  optimizer: adam  # or adamw
  schedule: constant  # of the learning rate; or cosine, which falls to 0 over train.epochs
  warmup: 0  # epochs in which the learning rate first rises; patience starts after them
  clip: 0.0  # the largest norm of the gradient; 0 for no limit
  label_smoothing: 0.0  # the share of each training label that is spread over all classes

# The hyper-parameters to search for one model. Each model's file fills this in.
space: {}

## Sweeps
trials: 32  # sets of hyper-parameters that each search tries
seeds: 10  # reruns of the best set, on seeds counted from seed
repeats: 1  # independent searches in each arm, whose winners share the seeds
protocol: fair  # tune every arm; or paper, which tunes only with DropEdge
search: random  # or guided, which starts from good settings and learns; or tpe
prune: false  # stop hopeless trials early
vary_split: false  # give each seed its own split, if the split is random
minutes: null  # a time limit for the sweep
trial_minutes: null  # a time limit for each training, in train too
dry_run: false  # only print what would be done
fresh: false  # search again with new draws; the old runs stay

## Hardware
device: auto  # where to train: auto, cpu, cuda or cuda:1
workers: null  # trainings at once; by default one for each core or GPU
threads: null  # threads of each training; by default OMP_NUM_THREADS, or by its size
cluster: null  # a Dask scheduler's address

## Places
name: null  # the experiment, or in report a,b to join two; by default the sweep's name, train or multirun
store: runs  # the folder where everything is recorded
tracking_uri: null  # another MLflow server or database; by default MLFLOW_TRACKING_URI
data_dir: null  # where the built-in graphs are kept; by default DROPEDGE_LAB_DATA
download: true  # fetch a built-in graph that is missing

## Output
table: null  # methods, best, depth, curve, cost, candidates, params, time or, for report, results
baseline: null  # in table=best, depth, curve and cost, a model to compare the others with
reference: null  # in table=methods, the row to test the others against; by default none
by: null  # in table=methods, the setting that makes the rows; by default method
along: null  # in table=curve, the setting that makes the columns
groups: null  # judge each group of test nodes: by degree, homophily or class
style: null  # a YAML file with the names and the order for a paper's tables
margin: 1.0  # in points (RMSE, MAE: % of the trivial error); a gain shown to lie within it is equivalent
format: text  # text or json; for tables also markdown, csv, latex, html. If it is not set, output's suffix gives it
output: null  # a file, or a folder/; by default standard output
