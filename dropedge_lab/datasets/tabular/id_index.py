"""Map the ids in an edge list to node numbers, a whole array at a time."""

import numpy as np

from dropedge_lab.datasets.tabular.text_file import LONGEST_PACKED, decoded

UNKNOWN = -1
_PLACES_PER_NODE = 8
_MULTIPLIERS = np.random.PCG64(0).random_raw(LONGEST_PACKED // 4)


class IdIndex(dict[str, int]):
    """A dict from each id to its node's number. New ids are added as they come.

    Look-ups in a dict of a million ids miss the CPU's cache, so a hash table of arrays is tried
    first: the hash of a cell's bytes gives a candidate node, whose own bytes confirm the match.
    """

    def __init__(self) -> None:
        super().__init__()
        self._guesses, self._spellings = np.zeros(0, np.int32), np.zeros(0, "S1")

    def nodes_of(self, cells: np.ndarray) -> np.ndarray:
        """The node of each cell, or UNKNOWN if it is no id. Cells are text, or packed bytes."""
        if cells.dtype.kind != "S":
            return np.fromiter(map(self.__getitem__, cells), np.int32, cells.size)
        self._make_room(len(self) + cells.size, cells.dtype)
        words = cells.view(np.uint32).reshape(cells.size, -1)
        places = (words @ _MULTIPLIERS[: words.shape[1]] >> 32) & (self._guesses.size - 1)
        nodes = self._guesses[places]
        missed = np.flatnonzero((self._spellings[nodes] != cells) | (cells == b""))
        nodes[missed] = self.nodes_of(decoded(cells[missed]))
        found = missed[nodes[missed] != UNKNOWN]
        self._guesses[places[found]], self._spellings[nodes[found]] = nodes[found], cells[found]
        return nodes

    def __missing__(self, cell: str) -> int:
        if cell != (name := cell.strip()):
            return self[name]
        if "\n" in name:
            return UNKNOWN
        return self.setdefault(name, len(self))

    def _make_room(self, nodes: int, packing: np.dtype) -> None:
        if nodes > self._spellings.size or packing.itemsize > self._spellings.itemsize:
            size = 1 << nodes.bit_length()
            self._guesses = np.zeros(size * _PLACES_PER_NODE, np.int32)
            self._spellings = np.zeros(size, np.result_type(packing, self._spellings.dtype))
