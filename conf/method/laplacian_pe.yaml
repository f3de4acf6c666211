# @package _global_
method:
  _target_: dropedge_lab.methods.laplacian_pe.LaplacianPE
  vectors: 16
  scale: 0.3  # an encoding's length, as a share of the features'
space:
  method.vectors: choice(8, 16, 32)
  method.scale: choice(0.1, 0.3, 1.0)
