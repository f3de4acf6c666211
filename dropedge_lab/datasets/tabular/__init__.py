"""Reads edge lists and node tables: from text, Parquet, Matrix Market and NetworkX graphs."""
