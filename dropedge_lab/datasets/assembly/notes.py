"""What a reader tells its user: what it assumed, and what looks like a misreading."""

WARNING = "Warning: "


class MisreadWarning(UserWarning):
    """A graph shows a sign of having been misread. The same text is in its `notes`."""
