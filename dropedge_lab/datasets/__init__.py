"""The loaders, one file for each source of graphs; and random splits and summary statistics."""
