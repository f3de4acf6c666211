"""Free text, as the TF-IDF of its commonest words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.encoders.encoder import Encoder, Encoding, Fitting
from dropedge_lab.datasets.assembly.features import Feature, Matrix, one_hot, some_of

_MOST_WORDS, _TEXTS_READ = 1000, 20_000
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}"


class Words(Encoder):
    def fit(self, feature: Feature, fitting: Fitting) -> dict[str, Any]:
        codes = feature.values[fitting.seen]
        texts = [feature.categories[code] for code in some_of(codes[codes >= 0], _TEXTS_READ)]
        counter = _counter()
        try:
            counts = np.bincount(counter.fit_transform(texts).indices)
        except ValueError:  # No text has a word.
            return {"width": 0}
        commonest = np.argsort(-counts, kind="stable")[:_MOST_WORDS]
        kept = np.sort(commonest[counts[commonest] > 1])
        weights = 1 + np.log((1 + len(texts)) / (1 + counts[kept]))
        words = counter.get_feature_names_out()[kept].tolist()
        return {"width": len(words), "words": words, "weights": weights.round(4).tolist()}

    def apply(self, feature: Feature, encoding: Encoding, notes: list[str]) -> Matrix:
        from sklearn.preprocessing import normalize

        # The empty text stands in for a column that has no other.
        counts = _counter(encoding["words"]).transform([*feature.categories, ""])
        rows = sp.csr_array(normalize(counts @ sp.diags_array(encoding["weights"])))
        return (one_hot(feature.values, rows.shape[0]) @ rows).astype(np.float32)

    def treatment(self, encoding: Encoding) -> str:
        return f"TF-IDF of {len(encoding['words']):,} words"


def _counter(words: Sequence[str] | None = None) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(token_pattern=_WORD, vocabulary=words)
