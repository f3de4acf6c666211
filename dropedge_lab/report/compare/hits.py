"""Which test nodes a run got right, as a short text. An interval of accuracy needs no more.

The text is the first test node's index, a colon, and two rows of bits in base64. Counting from that
node, the first row marks those tested, and the second those that were right.
"""

import re
from base64 import b64decode, b64encode

import numpy as np

from dropedge_lab.records import Record
from dropedge_lab.report.compare.scores import average
from dropedge_lab.report.compare.uncertainty import Tested

# At three nodes to a character, this fits the 32,767 of a spreadsheet's cell.
_MAX_SPAN = 98_000
_FORM = re.compile(r"([0-9]{1,8}):(.+)")


def hits_of(run: Record) -> str:
    """Empty under another metric, with no predictions, or if the nodes lie too far apart."""
    stored = run.metric == "accuracy" and run.predictions and run.predictions()
    if not stored:
        return run.test_hits
    test = stored.test
    first, last = int(test.nodes.min()), int(test.nodes.max())
    if last - first >= _MAX_SPAN:
        return ""
    bits = np.zeros((2, last - first + 1), bool)
    bits[0, test.nodes - first] = True
    bits[1, test.nodes - first] = test.scores.argmax(1) == test.labels
    text = f"{first}:{b64encode(np.packbits(bits, axis=1).tobytes()).decode()}"
    return text if _FORM.fullmatch(text) else ""


def from_hits(text: str) -> Tested:
    """Raises ValueError if the text is damaged."""
    if not (parts := _FORM.fullmatch(text)):
        raise ValueError(text)
    packed = np.frombuffer(b64decode(parts[2], validate=True), np.uint8).reshape(2, -1)
    is_tested, is_right = np.unpackbits(packed, axis=1).astype(bool)
    if not is_tested.any() or (is_right & ~is_tested).any():
        raise ValueError(text)
    nodes = int(parts[1]) + np.flatnonzero(is_tested)
    return Tested(nodes, average(is_right[is_tested]).influence)
