"""A worker process, from the inside: trials come on standard input, and outcomes go back."""

import os
import pickle
import threading
import traceback
from queue import SimpleQueue
from typing import Any, BinaryIO


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a user's model reads or prints stays out of the pipes, and out of the results.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    task, device, threads = inbox.get()
    import torch

    torch.set_num_threads(threads)
    graphs = {}
    while True:
        trial, key, graph = inbox.get()
        if graph is not None:
            graphs[key] = graph
        pickle.dump(task(trial, graphs[key], device), replies)
        replies.flush()


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """The pipe closes however the driver ends, and this process ends with it, even mid-trial."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    except (EOFError, pickle.UnpicklingError):
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)
