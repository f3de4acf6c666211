"""The models, one to a file. Each is a `Backbone`, built from the layers in `layers`."""
