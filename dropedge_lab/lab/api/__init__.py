"""Sweeps, results and stored runs from Python. Hydra, Optuna and MLflow load at the first call."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.api.views import Results
from dropedge_lab.lab.config.schema import COMPARISONS

if TYPE_CHECKING:
    from dropedge_lab.lab.api.run import Run

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
# Settings that choose the printed table. In Python, `Results.table` does that.
_OF_TABLES = ("table", "format", "output", *COMPARISONS)


def sweep(
    name_or_path: str | os.PathLike[str], *, config_dir: Paths = (), **settings: Any
) -> Results:
    """Run a sweep on worker processes, as `dropedge-lab sweep` does, and return its results.

    Called again, it trains only what is missing. Progress goes to standard error.

    name_or_path: a shipped sweep, such as "methods", or the path of a sweep file.
    config_dir:   your own folder of configs and code, or several, as for `--config-dir`.
    settings:     those of the command line. A list or a range is a grid axis, and text such as
                  "choice(0.1, 0.5)" is searched. For `train.epochs`, write `train={"epochs": 50}`
                  or `**{"train.epochs": 50}`.

    >>> import dropedge_lab as lab
    >>> done = lab.sweep("methods", method=["none", "pairnorm"], depth=8)  # doctest: +SKIP
    >>> print(done.table("methods"))  # doctest: +SKIP
    """
    from dropedge_lab.lab.api.arguments import arguments, own_folders
    from dropedge_lab.lab.sweep.sweeper import multirun

    for key in settings.keys() & {*_OF_TABLES}:
        raise InputError(f"sweep() takes no {key}; ask its result, as in .table('best').")
    with own_folders(_listed(config_dir)) as composer:
        planned = multirun(composer, os.fspath(name_or_path), arguments(settings))
        if planned.options.dry_run:
            raise InputError("For a dry run, use the command: dropedge-lab sweep … dry_run=true")
        experiment = planned.run()
        planned.publish(experiment)
    return Results(planned.name, experiment, planned.places)


def results(
    store: str | os.PathLike[str] | None = None,
    name: str | None = None,
    *,
    tracking_uri: str | None = None,
    records: Paths = (),
) -> Results:
    """Read an experiment's results, as `dropedge-lab report` does.

    store:        the folder where it was recorded; by default ./runs.
    name:         the experiment; by default the latest.
    tracking_uri: an MLflow server or database, in place of the store's own.
    records:      files written by `dropedge-lab export`, in place of the store or beside it.

    >>> import dropedge_lab as lab
    >>> lab.results(name="methods").runs.groupby("method").val_score.max()  # doctest: +SKIP
    """
    from dropedge_lab.lab.api.arguments import arguments, own_folders
    from dropedge_lab.lab.config.overrides import store_argument
    from dropedge_lab.lab.storage.destination import Destination
    from dropedge_lab.lab.storage.recorded import Recorded

    files = _listed(records)
    places = {"store": store, "tracking_uri": tracking_uri}
    given = {key: value for key, value in places.items() if value is not None}
    with own_folders([]) as composer:
        options = composer.config(composer.parse(arguments(given)))
    recorded = Recorded(Destination.of(options) if given or not files else None, files)
    names = recorded.choose(name)
    return Results(" + ".join(names), recorded.read(*names), store_argument(options.store))


def load(
    run: str = "best",
    store: str | os.PathLike[str] | None = None,
    *,
    config_dir: Paths = (),
    **settings: Any,
) -> "Run":
    """A stored run, with its `model`, `graph`, `settings`, `predict()` and `embeddings()`.

    run:        its id, a unique start of that, or "best", which validation chooses.
    store:      the folder where it was recorded; by default ./runs.
    config_dir: the folder with its own configs and code, if it has any, or several.
    settings:   those with which `dropedge-lab predict` finds a run. `name`, `dataset`, `model` and
                `method` narrow "best". It also takes `tracking_uri`, `data_dir`, `download`,
                `device` and `threads`.

    >>> import dropedge_lab as lab
    >>> run = lab.load("best", name="methods", method="pairnorm")  # doctest: +SKIP
    >>> table, points = run.predict(), run.embeddings()  # doctest: +SKIP
    """
    from dropedge_lab.lab.api.arguments import arguments, own_folders
    from dropedge_lab.lab.api.run import Run
    from dropedge_lab.lab.runs.reload import FINDING, load_run

    for key in settings:
        check_choice("An argument of load", key, (*FINDING, "config_dir"))
    given = {
        key: value for key, value in (settings | {"store": store}).items() if value is not None
    }
    # The names in a store need not be words of Hydra's grammar.
    names = {key: given.pop(key) for key in ("dataset", "model", "method") if key in given}
    with own_folders(_listed(config_dir)) as composer:
        values = composer.parse_fixed(arguments(given), "load takes one")
        return Run(load_run(composer, str(run), values | names))


def _listed(paths: Paths) -> list[str]:
    return [
        str(Path(each)) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
