"""Where graphs come from, and what they look like."""
