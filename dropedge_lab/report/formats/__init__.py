"""One file for each `format=`: a `Report` in, text out."""
