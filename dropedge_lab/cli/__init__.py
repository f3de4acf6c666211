"""The `dropedge-lab` script: one module for each command."""
