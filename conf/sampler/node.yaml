_target_: dropedge_lab.samplers.node.DropNode
layerwise: false
