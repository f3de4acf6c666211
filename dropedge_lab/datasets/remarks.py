"""What is said of a graph before it is used."""

from collections.abc import Mapping

from dropedge_lab.graph import Graph

ROLES = {role: role for role in ("id", "label", "split", "time", "source", "target")} | {
    "weight": "edge weight"
}


def remarks(graph: Graph) -> list[str]:
    """Its roles and task in one line, and its notes."""
    roles = _roles_text(graph.roles)
    return [f"{graph.name}: {roles}; the task is {graph.task.name}."] * bool(roles) + [*graph.notes]


def _roles_text(roles: Mapping[str, str | None]) -> str:
    """Such as `'paper' is the id, 'topic' is the label`; empty if no column has a role."""
    named = ((roles.get(role), word) for role, word in ROLES.items())
    return ", ".join(f"{column!r} is the {word}" for column, word in named if column)
