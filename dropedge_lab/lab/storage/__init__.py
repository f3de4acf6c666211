"""Keeps results: first in the store's ledger, then in MLflow."""
