"""Matplotlib figures: Huang et al.'s, the plots that overlay the methods, and the diagnosis."""
