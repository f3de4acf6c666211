"""One anonymous zip of an experiment: its records, tables, sources and versions."""
