"""One file for each `table=`: sections in, a format-neutral `Report` out."""
