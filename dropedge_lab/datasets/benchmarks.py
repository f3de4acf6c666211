"""The named benchmark graphs of heterophilous-graphs and of gnn-benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dropedge_lab.datasets.assembly.archive import FileInMemory
from dropedge_lab.datasets.assembly.npz_layouts import npz_source
from dropedge_lab.datasets.assembly.source import assemble
from dropedge_lab.datasets.assembly.tasks import CLASSES
from dropedge_lab.datasets.fetch.sources import Collection
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.time_file import read_time_file
from dropedge_lab.errors import check_choice, check_flag
from dropedge_lab.graph import Graph

HETEROPHILOUS = Collection(
    "heterophilous",
    "https://github.com/yandex-research/heterophilous-graphs/raw/"
    "a431395582e929d88271309716bea4fe24ce6318/data",
)
GNN_BENCHMARK = Collection(
    "gnn_benchmark",
    "https://github.com/shchur/gnn-benchmark/raw/1e72912a0810cdf27ae54fd589a3b43358a2b161/data/npz",
)


@dataclass(frozen=True)
class Benchmark:
    """Where a graph is published, and by whom. Its default metric is in conf/dataset/."""

    collection: Collection
    file: str
    credit: str
    caveats: tuple[str, ...] = ()


_PLATONOV = "Platonov et al. 2023"
_WIKIPEDIA = f"Rozemberczki et al. 2021, filtered and split by {_PLATONOV}"
_WEBKB = "the CMU WebKB project, with the splits of Pei et al. 2020"
_SHCHUR = "Shchur et al. 2018"
_TOO_SMALL = ("Warning: the WebKB graphs have 37 to 51 test nodes, too few to rank methods.",)

BENCHMARKS = {
    "minesweeper": Benchmark(HETEROPHILOUS, "minesweeper.npz", _PLATONOV),
    "tolokers": Benchmark(HETEROPHILOUS, "tolokers.npz", _PLATONOV),
    "questions": Benchmark(HETEROPHILOUS, "questions.npz", _PLATONOV),
    "roman_empire": Benchmark(HETEROPHILOUS, "roman_empire.npz", _PLATONOV),
    "amazon_ratings": Benchmark(HETEROPHILOUS, "amazon_ratings.npz", _PLATONOV),
    "chameleon_filtered": Benchmark(HETEROPHILOUS, "chameleon_filtered.npz", _WIKIPEDIA),
    "squirrel_filtered": Benchmark(HETEROPHILOUS, "squirrel_filtered.npz", _WIKIPEDIA),
    "actor": Benchmark(
        HETEROPHILOUS, "actor.npz", "Tang et al. 2009, with the splits of Pei et al. 2020"
    ),
    "cornell": Benchmark(HETEROPHILOUS, "cornell.npz", _WEBKB, _TOO_SMALL),
    "texas": Benchmark(HETEROPHILOUS, "texas.npz", _WEBKB, _TOO_SMALL),
    "wisconsin": Benchmark(HETEROPHILOUS, "wisconsin.npz", _WEBKB, _TOO_SMALL),
    "amazon_computers": Benchmark(GNN_BENCHMARK, "amazon_electronics_computers.npz", _SHCHUR),
    "amazon_photo": Benchmark(GNN_BENCHMARK, "amazon_electronics_photo.npz", _SHCHUR),
    "coauthor_cs": Benchmark(GNN_BENCHMARK, "ms_academic_cs.npz", _SHCHUR),
    "coauthor_physics": Benchmark(GNN_BENCHMARK, "ms_academic_phy.npz", _SHCHUR),
}


def load_benchmark(
    name: str,
    *,
    raw_features: bool = False,
    split: str | None = None,
    split_index: int = 0,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    time_file: str | Path | None = None,
    time: str | None = None,
    data_dir: str | Path | None = None,
    download: bool = True,
) -> Graph:
    """Load a named benchmark graph, unweighted and with the features behind its published scores.

    The graph's `notes` say whom to credit.

    name:        minesweeper, tolokers, questions, roman_empire, amazon_ratings, chameleon_filtered,
                 squirrel_filtered, actor, cornell, texas or wisconsin, which have ten splits; or
                 amazon_computers, amazon_photo, coauthor_cs or coauthor_physics, which have none.
    raw_features: keep the values in the Amazon and Coauthor graphs' files. By default each says
                 only whether a word occurs, as for Shchur et al. Other graphs' are always kept.
    split:       `given`, `random` or `time`. Default: by `time_file`, or else `given` if any.
    split_index: which of the given splits to use.
    split_seed, fractions: the seed and the three shares of the random split.
    time_file, time: see `load_planetoid`.
    data_dir:    the folder with `heterophilous/` or `gnn_benchmark/`. Default: $DROPEDGE_LAB_DATA,
                 else the user's cache.
    download:    whether a missing file may be downloaded.

    >>> import dropedge_lab as lab
    >>> lab.load_benchmark("minesweeper", split_index=3)  # doctest: +SKIP
    Graph('minesweeper', nodes=10000, edges=39402, features=7, classes=2, split='given')
    """
    name = check_choice("dataset", name.lower() if isinstance(name, str) else name, [*BENCHMARKS])
    benchmark = BENCHMARKS[name]
    check_flag("dataset.raw_features", raw_features)
    check_flag("download", download)
    files = benchmark.collection.obtain(name, [[benchmark.file]], data_dir, download)
    source = npz_source(FileInMemory(name, files[benchmark.file]), bare=True)
    if benchmark.collection is GNN_BENCHMARK and not raw_features:
        (words,) = source.features
        occurs = (words.values > 0).astype(np.float32)
        source = replace(source, features=[replace(words, values=occurs)])
    if time_file or time or split == "time":
        source = replace(source, times=read_time_file(time_file, time, source.arcs.shape[0]))
    notes = [f"{name} is from {benchmark.credit}.", *benchmark.caveats, *source.notes]
    graph = assemble(
        replace(source, notes=notes),
        name,
        task=CLASSES,
        split=split,
        split_index=split_index,
        split_seed=split_seed,
        fractions=fractions,
    )
    # `preprocessing` is for encoding another graph alike, and this loader reads no other.
    return replace(graph, preprocessing={})
