"""A user's own files: awkward ids and class names, and columns of each kind."""

import numpy as np
import pandas as pd

AWKWARD = ["007", "7", "NA", "=1+1", "@ada", "-3", 'a,"b"', "région"]
CLASSES = ["-2", "=x", "no, thanks"]


def tables(size=90):
    """The nodes, of which the last six are unlabelled, and the edges."""
    rng = np.random.default_rng(0)
    ids = np.array([*AWKWARD, *(f"n{number}" for number in range(len(AWKWARD), size))])
    codes = np.arange(size) % 3
    nodes = pd.DataFrame(
        {
            "user": ids,
            "views": (1000 * (codes + rng.normal(size=size))).round(),
            "town": np.array(["Oslo", "Lima", "Pune"])[(codes + (rng.random(size) < 0.3)) % 3],
            "topic": [*np.array(CLASSES)[codes[:-6]], *[""] * 6],
        }
    )
    source = rng.integers(size, size=3 * size)
    target = (source + 3 * rng.integers(1, 9, size=source.size)) % size
    return nodes, pd.DataFrame({"source": ids[source], "target": ids[target]})


def write(folder, nodes, edges):
    """The settings that name the files."""
    folder.mkdir(exist_ok=True)
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    return [f"dataset.edges={folder / 'edges.csv'}", f"dataset.nodes={folder / 'nodes.csv'}"]


def settings(folder):
    return ["dataset=csv", *write(folder, *tables()), "dataset.id=user", "dataset.label=topic"]


def read(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False).set_index("id")
