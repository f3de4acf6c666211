"""`sweep auto` beside a tuned LightGBM, both scored on labels removed from the files."""
