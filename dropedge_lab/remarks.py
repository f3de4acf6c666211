"""What is said along the way goes to standard error, so that results can be piped."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
