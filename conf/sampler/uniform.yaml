_target_: dropedge_lab.samplers.uniform.DropEdge
symmetric: false
layerwise: false
