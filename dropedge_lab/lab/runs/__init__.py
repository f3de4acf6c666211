"""Single runs: training one, reloading it, predicting with it, and removing its weights."""
