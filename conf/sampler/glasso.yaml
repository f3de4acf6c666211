_target_: dropedge_lab.samplers.glasso.Glasso
