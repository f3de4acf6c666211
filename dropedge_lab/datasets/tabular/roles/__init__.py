"""Decide what each column is: the id, the label, the split, an end, the weight or a feature.

A setting always wins. Without one, a role is guessed only where one reading is plausible.
"""
