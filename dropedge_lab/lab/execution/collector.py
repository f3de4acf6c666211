"""Keeps Python's garbage collector away from the libraries, whose objects live as long as we do.

Visiting them again and again takes a third of the time of importing PyTorch, and of the exit.
"""

import gc
from collections.abc import Mapping

# Python's own figure is 10. With this one, all our imports come before the first full collection.
_PASSES_BEFORE_A_FULL_ONE = 100


def put_off_collecting() -> None:
    """Delay the first full collection of a process of our own. The later ones come as usual."""
    usual = gc.get_threshold()

    def restore(phase: str, details: Mapping[str, int]) -> None:
        if details["generation"] == 2:
            gc.set_threshold(*usual)

    gc.set_threshold(*usual[:2], _PASSES_BEFORE_A_FULL_ONE)
    gc.callbacks.append(restore)
