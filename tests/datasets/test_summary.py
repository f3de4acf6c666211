import json
from dataclasses import asdict

import numpy as np

from dropedge_lab.datasets.summary import summarize
from dropedge_lab.graph import Graph, Split, undirected


def test_a_small_graph_as_json():
    # A triangle with a tail, a pair and a lone node; one repeat, one reversal and one loop.
    edges = [(0, 1), (1, 2), (2, 0), (2, 3), (4, 5), (0, 1), (5, 4), (6, 6)]
    adjacency, cleaning = undirected(7, *np.transpose(edges), weight=np.arange(1, 9))
    labels, split = [0, 0, 1, -1, 1, 1, 1], Split([0, 1, 2], [4, 5], [6])
    graph = Graph(adjacency, np.ones((7, 2)), labels, split, "toy", tuple("abc"), False, cleaning)
    assert json.loads(json.dumps(asdict(summarize(graph)))) == {
        **{"name": "toy", "split": "given", "nodes": 7, "edges": 5, "features": 2, "classes": 3},
        **{"isolated": 1, "components": 3, "largest_component": 4},
        **{"train": 3, "val": 2, "test": 1, "unlabelled": 1},
        "degree": {"min": 0, "median": 1, "mean": 10 / 7, "max": 3},
        "class_counts": {"a": 2, "b": 4, "c": 0},
        "majority_share": 4 / 6,
        "roles": dict.fromkeys(["id", "label", "split", "time", "source", "target", "weight"]),
        "edge_homophily": 0.5,
        "cleaning": {"self_loops": 1, "duplicates": 1, "reversed": 1},
        **{"columns": {}, "notes": [], "task": "classes", "directed": False, "both_ways": 1},
        **{"types": {}, "edge_columns": {}, "edge_types": {}},
        **{"target": None, "edge_correlation": None},
    }


def test_an_edge_list_alone():
    adjacency, _ = undirected(3, [0], [1])
    found = summarize(Graph(adjacency, np.empty((3, 0)), [-1] * 3, Split([], [], [])))
    assert (found.classes, found.class_counts, found.components) == (0, {}, 2)
    assert found.majority_share is None and found.edge_homophily is None
