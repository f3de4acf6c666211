"""A small graph as text, for the readers' tests."""

import gzip

import numpy as np
import scipy.sparse as sp

from dropedge_lab import load_csv

EDGES = """\
source,target,weight
007,7,2
7,NA,0.5
NA,C#,1
C#,Zoë,1500.25
Zoë,ann,3
ann,bob,1
bob,cy,1
"""
NODES = """\
id,views,city,paid,label,split
007,100,Oslo,True,art,train
7,300,New York,False,law,train
NA,500,Oslo,False,art,train
C#,700,Oslo,True,law,train
Zoë,90000,New York,False,art,val
ann,20,Rome,True,law,val
bob,30,Rome,False,art,test
cy,40,Oslo,False,,
"""


def write(path, content):
    data = content if isinstance(content, bytes) else content.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def read(folder, edges=EDGES, nodes=NODES, suffix=".csv", **settings):
    edges = write(folder / f"edges{suffix}", edges)
    return load_csv(edges, nodes and write(folder / f"nodes{suffix}", nodes), **settings)


def with_column(name, cells, nodes=NODES):
    lines = zip(nodes.splitlines(), [name, *cells], strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


def only_column(name, cells):
    """The same nodes, with no other feature."""
    rows = [line.split(",") for line in NODES.splitlines()]
    return with_column(name, cells, "\n".join(",".join([row[0], *row[-2:]]) for row in rows))


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def in_file_order(graph):
    """The features, in the order of the rows of NODES."""
    ids = graph.ids.tolist()
    return dense(graph.features)[[ids.index(row.split(",")[0]) for row in NODES.splitlines()[1:]]]


def weights(graph):
    """Each undirected edge once, by its sorted ids."""
    upper, ids = sp.triu(graph.adjacency).tocoo(), graph.ids
    pairs = np.sort([ids[upper.row], ids[upper.col]], axis=0).T.tolist()
    return dict(zip(map(tuple, pairs), upper.data.tolist(), strict=True))
