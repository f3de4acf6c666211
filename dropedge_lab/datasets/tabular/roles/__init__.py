"""Decide what each column is: the id, the label, the split, an end, the weight or a feature.

A role comes from a setting or a name. Where two columns could fill it, the user must choose.
"""
