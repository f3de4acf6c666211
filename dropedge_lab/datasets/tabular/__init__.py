"""The reader behind `dataset=csv`: text files in, an edge list and a node table out."""
