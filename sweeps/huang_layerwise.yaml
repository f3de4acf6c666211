description: Section 5.3.2 of Huang et al., dropping edges once per epoch or anew in each layer
extends: huang_dropout
grid:
  dataset: [cora, citeseer]
  model: gcn
  depth: 4
  sampler.layerwise: [false, true]
  drop_rate: [0.0, 0.5]  # The paper gives no rate.
