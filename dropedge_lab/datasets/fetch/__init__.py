"""Finds the files of named data sets, downloads them and checks their hashes."""
