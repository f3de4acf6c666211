description: Table 2 of Huang et al. with each model also tuned without DropEdge
extends: backbones
settings:
  protocol: fair
  repeats: 5
