"""Deep graph convolutional networks with DropEdge."""

__version__ = "0.1.0"
