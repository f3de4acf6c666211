"""The ways of turning A into Â."""

from typing import NamedTuple


class Normalization(NamedTuple):
    """Â = identity·I + S^-½ (A + loop·I) S^-½, or S⁻¹ on the left alone, with S = D + loop·I.

    D holds A's row sums, and 1/0 is 0. Row i is what node i receives. On a directed graph the D on
    the right holds the column sums, so a message is scaled by its sender's out-degree.
    """

    loop: float
    both_sides: bool
    identity: float


NORMALIZATIONS = {
    "aug_norm": Normalization(loop=1.0, both_sides=True, identity=0.0),
    "first_order": Normalization(loop=0.0, both_sides=True, identity=1.0),
    "bingge": Normalization(loop=1.0, both_sides=True, identity=1.0),
    "aug_rwalk": Normalization(loop=1.0, both_sides=False, identity=0.0),
    "sym": Normalization(loop=0.0, both_sides=True, identity=0.0),
}

# D⁻¹A, for the models that are defined by it.
NEIGHBOUR_MEAN = Normalization(loop=0.0, both_sides=False, identity=0.0)


class Unnormalized(Normalization):
    """Â = A, for a model that normalises the edges itself."""


UNNORMALIZED = Unnormalized(loop=0.0, both_sides=False, identity=0.0)
