"""Experiments: settings from Hydra, searches by Optuna, records in MLflow."""
