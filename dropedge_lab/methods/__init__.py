"""Methods that plug into any backbone. `attach`, from `attached.py`, adds them to a built model."""

from dropedge_lab.methods.attached import attach

__all__ = ["attach"]
