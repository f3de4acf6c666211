"""Training one model on one graph: settings in, result out."""
