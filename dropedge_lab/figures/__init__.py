"""The figures. Each module computes a table of numbers, and draws from that table alone."""
