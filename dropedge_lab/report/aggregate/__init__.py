"""Turns records into rows: the runs that count, with their means and intervals."""
