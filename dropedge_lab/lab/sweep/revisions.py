"""Each time that our own code has changed a result under the same settings.

Every part starts at revision 1. The parts are `training`, `search`, and each model's and method's
class, whose revisions its subclasses share. Data needs none, since its hash shows any change.
tests/lab/sweep/test_revisions.py notices a result that has changed without an entry here.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dropedge_lab.lab.config.component import Component
from dropedge_lab.lab.config.user_code import locate

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Revision:
    """`affects` picks, by their settings, the trainings or searches whose results changed."""

    part: str
    number: int
    reason: str
    affects: Callable[[Settings], bool] = lambda _: True

    @property
    def name(self) -> str:
        return f"{self.part}@{self.number}"


def _has_method_class(settings: Settings) -> bool:
    return any(key.startswith(("method.", "method_code")) for key in settings)


def _hides_nodes(settings: Settings) -> bool:
    is_by_time = settings.get("dataset.split") == "time" or settings.get("dataset.time")
    return bool(is_by_time or settings.get("dataset.inductive"))


REVISIONS = (
    Revision(
        "search",
        2,
        "pruning spares a deep model that validates at chance while it learns",
        lambda settings: settings["prune"],
    ),
    Revision(
        "search",
        3,
        "a winner is rerun only on the split that it was tuned on, so no test node helps to tune",
        lambda settings: settings["vary_split"],
    ),
    Revision(
        "search",
        4,
        "a guided search starts from the defaults of the model's own class",
        lambda settings: bool(settings["hidden_defaults"]),
    ),
    Revision(
        "PyGModel",
        2,
        "edge_attr gets the weights, and no pass sees what another changed in place",
        lambda settings: "model_code" in settings or "model.args.edge_dim" in settings,
    ),
    Revision(
        "Backbone",
        2,
        "in a model of your own, methods leave every layer that gives class scores alone",
        lambda settings: "model_code" in settings and _has_method_class(settings),
    ),
    Revision(
        "GraphFeatures",
        2,
        "where the split hides nodes, evaluation aggregates anew for the earlier ones too",
        _hides_nodes,
    ),
)


def revised(group: str, parts: Iterable[str], settings: Settings) -> dict[str, str]:
    """The setting that names these parts' revisions, such as {"model_revision": "GAT@2"}."""
    own = {*parts}
    names = [each.name for each in REVISIONS if each.part in own and each.affects(settings)]
    return {f"{group}_revision": " ".join(names)} if names else {}


def parts_of(*components: Component) -> list[str]:
    """The names of our classes that these are, or inherit from."""
    classes = (base for each in components for base in getattr(locate(each.target), "__mro__", ()))
    return [each.__name__ for each in classes if each.__module__.startswith("dropedge_lab.")]


def reasons(before: str, now: str) -> list[str]:
    """Why results have changed between two values of a `*_revision` setting."""
    new = {*now.split()} - {*before.split()}
    found = [f"{r.part} is at revision {r.number}: {r.reason}" for r in REVISIONS if r.name in new]
    return found or [f"another version made them, at {before}"]
