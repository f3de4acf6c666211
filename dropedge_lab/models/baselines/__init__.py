"""The methods that Table 3 of Huang et al. compares DropEdge with, one to a file."""
