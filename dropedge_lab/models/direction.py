"""How a model reads a directed graph. It carries that with it, as it does its methods."""

from dataclasses import replace
from functools import partial

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.graph import DIRECTIONS, Graph
from dropedge_lab.models.backbone import Backbone

# Of a model that gets the arcs forward, and turns them round itself.
BOTH_WAYS = "both"


def set_direction(model: Backbone, direction: str) -> None:
    check_choice("direction", direction, DIRECTIONS)
    if model.reads_direction != BOTH_WAYS:
        model.reads_direction = direction
    elif direction != "undirected":
        raise InputError(f"{type(model).__name__} reads the arcs both ways; leave out direction.")


def visible(graph: Graph, model: Backbone) -> Graph:
    """The graph, without its direction if the model reads none. No arc is turned round."""
    if model.reads_direction == BOTH_WAYS:
        return graph
    return graph.oriented("undirected" if model.reads_direction == "undirected" else "forward")


def as_read(graph: Graph, model: Backbone) -> Graph:
    """The graph along whose arcs the messages flow. A second call would undo `reverse`."""
    if model.reads_direction == BOTH_WAYS:
        return graph if graph.directed else graph.in_every_view(partial(replace, directed=True))
    return graph.oriented(model.reads_direction)
