"""PyTorch Geometric: its `Data` in and out, and `dataset=pyg` for its data sets."""

import inspect
import os
import random
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.arrays import whole_numbers
from dropedge_lab.datasets.assembly.arrays import array_source
from dropedge_lab.datasets.assembly.names import Names
from dropedge_lab.datasets.assembly.source import Preprocessing, assemble
from dropedge_lab.datasets.assembly.times import time_name
from dropedge_lab.datasets.fetch.folders import data_folders
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.roles.split import TEST, TRAIN, mask_part
from dropedge_lab.datasets.tabular.settings import is_off
from dropedge_lab.errors import DropEdgeLabError, InputError
from dropedge_lab.graph import SPLIT_PARTS, Graph

_INDICES = re.compile("_(idx|index|indices)$")


def from_pyg(
    data: Any,
    *,
    weight: str | bool | None = None,
    unlabelled: Names = None,
    task: str | None = None,
    directed: bool = False,
    time: str | None = None,
    split: str | None = None,
    split_index: int = 0,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str = "graph",
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Make a `Graph` from a PyTorch Geometric `Data`.

    data: a homogeneous `Data` with `edge_index` (2×E) and, optionally, `x` (N×F), `y` (N or N×L),
          `train_mask`, `val_mask` and `test_mask` (N, or N×K), or `train_idx` and its like.
    weight: the edge attribute with the weights; False ignores them. Default: `edge_weight`,
          `weight`, or an `edge_attr` of one positive float for each edge.
    time: the attribute with each node's time.
    split, split_index: see `load_npz`.
    unlabelled, task, directed, split_seed, fractions, name, preprocessing: see `from_scipy`.

    >>> from torch_geometric.datasets import KarateClub
    >>> import dropedge_lab as lab
    >>> lab.from_pyg(KarateClub()[0], name="karate")
    Graph('karate', nodes=34, edges=78, features=34, classes=4, split='random')
    """
    if hasattr(data, "node_types") or getattr(data, "edge_index", None) is None:
        raise InputError(
            f"{name} must be one homogeneous Data with an edge_index; got {type(data).__name__}."
        )
    edges = _array(data.edge_index)
    if edges.ndim != 2 or edges.shape[0] != 2:
        raise InputError(f"{name}: edge_index must have shape (2, E); got {edges.shape}.")
    notes = list[str]()
    chosen, masks = _weight_key(data, weight, name, notes, bool(preprocessing)), _mask_keys(data)
    given = None
    if TRAIN in masks and TEST in masks:
        arrays = {part: _mask(data, key, name) for part, key in masks.items()}
        given = [arrays.get(part, np.zeros_like(arrays[TRAIN])) for part in range(3)]
    elif _INDICES.search(masks.get(TRAIN, "")) and not (split or time or preprocessing):
        raise InputError(
            f"{name} has {masks[TRAIN]} but no test_idx; add it, or set dataset.split=random."
        )
    elif masks:
        notes.append("The data lacks a train_mask or a test_mask, so no mask was used.")
    labels = _array(getattr(data, "y", None))
    time = None if preprocessing else time_name(time, split)
    if time and getattr(data, time, None) is None:
        raise InputError(f"{name} has no attribute {time!r} for dataset.time.")
    uses_masks = given and (split == "given" or not (split or time))
    source = array_source(
        name,
        int(data.num_nodes),
        list(edges),
        weights=_array(getattr(data, chosen)).ravel() if chosen else None,
        features=_array(getattr(data, "x", None)),
        labels=labels,
        masks=given,
        times=_array(getattr(data, time)) if time else None,
        notes=notes,
        roles={
            "label": None if labels is None else "y",
            "split": ", ".join(masks.values()) if uses_masks else None,
            "time": time,
            "weight": chosen,
        },
    )
    return assemble(
        source,
        name,
        task=task,
        directed=directed,
        split=split,
        split_index=split_index,
        split_seed=split_seed,
        fractions=fractions,
        unlabelled=unlabelled,
        preprocessing=preprocessing,
    )


def _weight_key(
    data: Any, given: str | bool | None, name: str, notes: list[str], is_settled: bool
) -> str | None:
    if is_off(given):
        return None
    if given is not None:
        if getattr(data, str(given), None) is None:
            raise InputError(f"{name} has no attribute {given!r} for dataset.weight.")
        return str(given)
    if getattr(data, "edge_weight", None) is not None:
        return "edge_weight"
    for key in ("weight", "edge_weights", "edge_attr"):
        if (values := _array(getattr(data, key, None))) is None:
            continue
        # Whole numbers in edge_attr are usually types.
        is_number = values.dtype.kind in ("f" if key == "edge_attr" else "fiu")
        if is_number and values.size == data.edge_index.shape[1] and (values > 0).all():
            notes.append(f"{key} was taken as the edge weights; dataset.weight=false ignores it.")
            return key
        if not is_settled:
            is_one = values.size == data.edge_index.shape[1]
            fix = f"dataset.weight={key} if they are" if is_one else "edge_weight to one of them"
            raise InputError(
                f"{name}: the values in {key} may or may not be weights; set {fix}, or "
                "dataset.weight=false to leave them out."
            )
    return None


def _mask_keys(data: Any) -> dict[int, str]:
    """The attribute that holds each set, under any usual name, as `valid_mask` or `test_idx`."""
    names = [*getattr(data, "keys", list)()]
    masks = [key for key in names if re.search("masks?$", key)]
    keys = [*filter(_INDICES.search, names), *masks, *(f"{part}_mask" for part in SPLIT_PARTS)]
    keys = [key for key in keys if getattr(data, key, None) is not None]
    found = {part: key for key in keys if (part := mask_part(_INDICES.sub("", key))) is not None}
    return dict(sorted(found.items()))


def _mask(data: Any, key: str, name: str) -> np.ndarray:
    values = _array(getattr(data, key))
    if not _INDICES.search(key) or values.dtype == bool:
        return np.asarray(values.T)
    members = whole_numbers(f"{name}: {key}", values)
    if ((members < 0) | (members >= data.num_nodes)).any():
        raise InputError(f"{name}: {key} names nodes outside 0…{data.num_nodes - 1}.")
    return np.isin(np.arange(data.num_nodes), members)


def to_pyg(graph: Graph) -> Any:
    """Convert a `Graph` to a PyTorch Geometric `Data`.

    It has a dense `x`, each arc or both directions of each edge, `edge_weight`, `y` and the three
    masks. Unless it holds classes, `y` is float32. The masks of a split by time hide no node.

    graph: the graph. If it has no labels, the `Data` has no `y`.

    >>> import dropedge_lab as lab
    >>> data = lab.to_pyg(lab.make_sbm(nodes=200, edges=500))
    >>> data.x.shape, data.edge_index.shape
    (torch.Size([200, 64]), torch.Size([2, 1000]))
    """
    entries, features, y = graph.adjacency.tocoo(), graph.features, torch.tensor(graph.labels)
    masks = {
        f"{part}_mask": torch.tensor(
            np.isin(np.arange(graph.num_nodes), getattr(graph.split, part))
        )
        for part in SPLIT_PARTS
    }
    return _pyg("data").Data(
        x=torch.tensor(features if isinstance(features, np.ndarray) else features.toarray()),
        edge_index=torch.tensor(np.stack(entries.coords), dtype=torch.int64),
        edge_weight=torch.tensor(entries.data),
        y=(y if y.dtype == torch.int64 else y.float()) if graph.task.width else None,
        **masks,
    )


def load_pyg(
    class_name: str,
    *,
    name: str | None = None,
    root: str | Path | None = None,
    args: Mapping[str, Any] | None = None,
    weight: str | bool | None = None,
    unlabelled: Names = None,
    task: str | None = None,
    directed: bool = False,
    time: str | None = None,
    split: str | None = None,
    split_index: int = 0,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    data_dir: str | Path | None = None,
    download: bool = True,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """The one graph of `torch_geometric.datasets.<class_name>(root=root, name=name, **args)`."""
    kind = _dataset_class(str(class_name))
    if not isinstance(args, Mapping | None):
        raise InputError(f"Write each of dataset.args as dataset.args.KEY=VALUE; got {args!r}.")
    arguments, takes = dict(args or {}), inspect.signature(kind).parameters
    if "root" in takes:
        arguments["root"] = str(Path(root).expanduser() if root else _root(data_dir, kind.__name__))
    if name and "name" in takes:
        arguments["name"] = name
    try:
        inspect.signature(kind).bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{kind.__name__}: {error}. It takes {', '.join(takes)}; set dataset.name, "
            "dataset.root or dataset.args.KEY."
        ) from error
    title = f"{kind.__name__}-{name}" if name and "name" in takes else name or kind.__name__
    return from_pyg(
        _only_graph(kind if download else _offline(kind), arguments, title),
        task=task,
        directed=directed,
        time=time,
        split=split,
        split_index=split_index,
        split_seed=split_seed,
        fractions=fractions,
        unlabelled=unlabelled,
        weight=weight,
        name=title,
        preprocessing=preprocessing,
    )


def _pyg(module: str) -> ModuleType:
    try:
        return import_module(f"torch_geometric.{module}")
    except ImportError as error:
        raise InputError("This needs PyTorch Geometric: pip install torch-geometric.") from error


def _dataset_class(name: str) -> type:
    """Find a class of torch_geometric.datasets. A stored setting must never name other code."""
    classes = {
        key.lower(): kind for key, kind in vars(_pyg("datasets")).items() if isinstance(kind, type)
    }
    wanted = name.removeprefix("torch_geometric.datasets.").lower()
    if wanted not in classes:
        nearest = [classes[key].__name__ for key in get_close_matches(wanted, classes, n=1)]
        raise InputError(
            f"dataset.class_name must be a class of torch_geometric.datasets; got {name!r}."
            + (f" Did you mean {nearest[0]}?" if nearest else "")
        )
    return classes[wanted]


def _root(data_dir: str | Path | None, name: str) -> Path:
    """Where the data set is already, or else the first folder that can be written to."""
    roots = [folder / name for folder in data_folders(data_dir, "pyg")]
    writable = [
        root for root in roots if os.access(next(filter(Path.exists, root.parents)), os.W_OK)
    ]
    return next(filter(Path.exists, roots), writable[0] if writable else roots[-1])


def _offline(kind: type) -> type:
    """A subclass of this data set that raises InputError where it would download."""

    def refuse(dataset: Any) -> None:
        raise InputError(
            f"{kind.__name__}'s files are not in {dataset.raw_dir}, and download=false; put them "
            "there, or set dataset.root."
        )

    fetches = getattr(kind, "download", None) not in (None, _pyg("data").Dataset.download)
    return type(kind.__name__, (kind,), {"download": refuse}) if fetches else kind


def _only_graph(kind: type, arguments: dict[str, Any], title: str) -> Any:
    try:
        with _fixed_seeds(), redirect_stdout(sys.stderr):
            dataset = kind(**arguments)
            count = len(dataset)
            data = dataset[0] if count == 1 else None
    except DropEdgeLabError:
        raise
    except (AssertionError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"PyG refused {title} ({error!r}); check dataset.name and dataset.args."
        ) from error
    except Exception as error:  # Downloads fail in the ways of whichever library makes them.
        raise DropEdgeLabError(
            f"PyG could not open {title} ({error!r}); with no network, put its files in "
            f"{arguments.get('root', 'dataset.root')}."
        ) from error
    if data is None:
        raise InputError(f"{title} has {count:,} graphs; a task on nodes takes one.")
    return data


@contextmanager
def _fixed_seeds() -> Iterator[None]:
    """Seed the global generators, which PyG's generated data sets and splits use; then restore."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([]):
            random.seed(0)
            np.random.seed(0)
            torch.default_generator.manual_seed(0)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _array(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return None if value is None else np.asarray(value)
    value = value.detach().cpu()
    if value.layout is torch.strided:
        return (value.float() if value.dtype is torch.bfloat16 else value).numpy()
    entries = value.to_sparse_coo().coalesce()
    coordinates = tuple(entries.indices().numpy())
    return sp.coo_array((entries.values().float().numpy(), coordinates), shape=tuple(value.shape))
