_target_: dropedge_lab.samplers.nested.NestedDropEdge
growth: 0.5
