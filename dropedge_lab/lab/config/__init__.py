"""Turns the command line and YAML files into typed settings."""
