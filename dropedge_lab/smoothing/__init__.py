"""Over-smoothing: the theorems of Huang et al. as measures of any graph and any model."""
