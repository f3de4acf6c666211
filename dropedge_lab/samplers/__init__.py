"""The samplers, one to a file: DropEdge, and the other ways of choosing a run's edges."""
