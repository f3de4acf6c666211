description: Every shipped method on a 16-layer GCN, beside a 2-layer GCN and GCNII
extends: methods
settings:
  search: guided
  prune: true  # As recorded in docs/results.csv.
  trials: 9  # The fewest with which a search varies a method's own settings twice.
  model.hidden: 64  # GCNII's width.
grid:
  - dataset: &graphs [cora, citeseer, chameleon_filtered]
    model: gcn_b
    depth: 16
    method:
      [none, dropedge, dropedge_nested, dropnode, dropmessage, skipnode, pairnorm, nodenorm,
       consistency, virtual_node, diffusion, laplacian_pe]
  - {dataset: [citeseer, chameleon_filtered], model: gcn_b, depth: 2, method: none}
  # The three methods with the best validation scores at depth 16 on Cora.
  - {dataset: cora, model: gcn_b, depth: [2, 4, 8], method: [none, dropedge, dropedge_nested, dropnode]}
  - {dataset: *graphs, model: gcnii, depth: 16, method: none}
