"""Sets rows against each other: gains, verdicts, and the settings that mattered."""
