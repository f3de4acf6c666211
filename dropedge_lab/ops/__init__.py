"""The normalised adjacency and the layer operations. Only this package chooses the path."""
