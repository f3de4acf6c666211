_target_: dropedge_lab.samplers.erdos_renyi.ErdosRenyi
