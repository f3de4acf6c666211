"""The scripts behind the measured figures in docs/: time, memory, searches and statistics."""
