_target_: dropedge_lab.samplers.feature.FeatureDropEdge
sigma: null  # The median distance between neighbours' features.
symmetric: false
layerwise: false
