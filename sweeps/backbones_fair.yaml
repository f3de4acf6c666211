description: Table 2 of Huang et al. with the original arm tuned as hard as DropEdge
extends: backbones
settings:
  protocol: fair
