"""Compares rows: gains, verdicts, and the settings that mattered."""
