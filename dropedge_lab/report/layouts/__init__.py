"""Lays sections out as a `Report`, which any format can draw. Each `table=` has a file."""
