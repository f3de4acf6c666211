"""A worker process, from the inside: trials come on standard input, and outcomes go back.

For each trial it sends `BEGUN` once its own start-up is over, and then the outcome. A
DropEdgeLabError may take the place of either. Around each compilation it sends `PAUSED` and
`BEGUN`, so that `trial_minutes` leaves that out.
"""

import os
import pickle
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, BinaryIO

from dropedge_lab.errors import DropEdgeLabError
from dropedge_lab.lab.execution.collector import put_off_collecting
from dropedge_lab.lab.execution.signals import outlive_standard_error
from dropedge_lab.lab.execution.startup import warm_up

BEGUN, PAUSED = "begun", "paused"


def serve() -> None:
    put_off_collecting()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a user's model reads or prints stays out of the pipes, and out of the results.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    outlive_standard_error()
    sys.stdout = sys.stderr
    if hasattr(os, "register_at_fork"):
        # A model's own child processes must not hold the pipe open once this one is killed.
        os.register_at_fork(after_in_child=lambda: os.dup2(0, replies.fileno()))
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    task, device, slot = inbox.get()
    import torch

    from dropedge_lab.ops.compiling import clock

    clock.around_pause = partial(_paused, replies)
    graphs = {}
    while True:
        trial, key, graph = inbox.get()
        if graph is not None:
            graphs[key] = graph
        torch.set_num_threads(slot.threads_for(trial, graphs[key]))
        try:
            warm_up(device, is_network=trial.is_network)
            _send(BEGUN, replies)
            _send(task(trial, graphs[key], device), replies)
        except DropEdgeLabError as error:
            _send(error, replies)


@contextmanager
def _paused(replies: BinaryIO) -> Iterator[None]:
    _send(PAUSED, replies)
    try:
        yield
    finally:
        _send(BEGUN, replies)


def _send(message: object, replies: BinaryIO) -> None:
    pickle.dump(message, replies)
    replies.flush()


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """Queue each request. The pipe closes however the driver ends, and this process ends too."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    except (EOFError, pickle.UnpicklingError):
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)
