"""Categories and tags: one feature of 0 and 1 for each."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.encoders.encoder import Encoder, Encoding, Fitting
from dropedge_lab.datasets.assembly.features import TAGS, Feature, Matrix, one_hot
from dropedge_lab.datasets.assembly.names import matched, natural_order, quoted, quoted_list


class Categories(Encoder):
    def fit(self, feature: Feature, fitting: Fitting) -> dict[str, Any]:
        values = feature.values[fitting.seen]
        codes = sp.csr_array(values).indices if feature.kind == TAGS else values[values >= 0]
        names = np.array(feature.categories, object)[np.flatnonzero(np.bincount(codes))]
        return {"width": len(names), "categories": names[natural_order(names)].tolist()}

    def apply(self, feature: Feature, encoding: Encoding, notes: list[str]) -> Matrix:
        known, names = encoding["categories"], np.array(feature.categories, object)
        places = matched(names, known)
        if unseen := sorted(names[places < 0]):
            notes.append(
                f"Column {quoted(feature.name)} has categories that training never saw, encoded as "
                f"all zeros: {quoted_list(unseen)}."
            )
        if feature.kind == TAGS:
            return (sp.csr_array(feature.values) @ one_hot(places, len(known))).astype(np.float32)
        # Version 1 could save a category to `fill` the gaps with.
        gap = known.index(encoding["fill"]) if encoding.get("fill") else -1
        return one_hot(np.append(places, gap)[feature.values], len(known))

    def treatment(self, encoding: Encoding) -> str:
        count = len(encoding["categories"])
        if encoding["kind"] == TAGS:
            return f"0 or 1 for each of {count:,} tags"
        return f"one-hot, {count:,} categories"
