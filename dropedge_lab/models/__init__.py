"""The backbones, one to a file, over the layers in `layers`."""
