"""Ways of dropping edges, one to a file."""
