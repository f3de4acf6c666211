"""Writes a `Report` as text, Markdown, LaTeX, JSON or CSV."""
