"""One encoder for each type of column. `encoding.py` beside this folder applies them."""
