"""From a sweep file and the command line to cells, each checked before anything is trained."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from dropedge_lab.datasets.folds import ALL
from dropedge_lab.errors import DepthError, InputError, NotApplicableError, check_count
from dropedge_lab.graph import Graph
from dropedge_lab.lab.config.arm import check_all_read, in_sweep, usual_table
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import Axis, Dimension, Interval, Overrides, values_of
from dropedge_lab.lab.config.schema import OPTIONS
from dropedge_lab.lab.config.sweep_file import SweepFile, read_space
from dropedge_lab.lab.sweep.candidates import with_direction
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.ignored import note_ignored, skip_idle_depths, without_ignored
from dropedge_lab.records import CANDIDATES, ESTIMATORS, NO_METHOD, PAPER, PERTURBATIONS
from dropedge_lab.remarks import say

MAX_CELLS = 10_000
# A table has its own column for each of these.
_PLACED = ("dataset", "dataset.split", "model", "depth", "metric", "recipe", "method")
_OPTIONAL = ("recipe", "method")


def expand(
    composer: Composer, file: SweepFile, given: Mapping[str, Any], *, many_seeds: bool
) -> list[Cell]:
    """The cells. `many_seeds` says whether one with no search runs `seeds` times, or once."""
    if isinstance(given.get("seed"), Axis) and "seeds" in given:
        raise InputError("Give either a list of seeds as seed=a,b or their number as seeds=n.")
    blocks = [Overrides.of({**file.settings, **block, **given}) for block in file.grid]
    sizes = (math.prod(len(v) for k, v in block.grid.items() if k != "seed") for block in blocks)
    if (size := sum(sizes)) > MAX_CELLS:
        raise InputError(f"The grid has {size:,} cells; split it into sweeps of {MAX_CELLS:,}.")
    for key in {key for axes in file.grid for key in axes} & {*OPTIONS}:
        raise InputError(f"{key} applies to a whole sweep; move it from grid to settings.")

    grid = _Grid(composer, file, given, blocks, many_seeds)
    for block, written in zip(blocks, file.grid, strict=True):
        for values in _points(block):
            if _is_selected(composer, file, written, values, given):
                if file.use_recipes and "recipe" not in values:
                    values |= _recipe(composer, values)
                grid.add(block, with_direction(composer, values) if file.recommend else values)
    lacking = grid.lacking
    for key, owners in lacking.items():
        # A file may share a setting that none of today's models has, but not a typo.
        is_shared = key in file.space or (key in file.settings and key not in given)
        if key not in grid.used and not (is_shared and composer.takers(key)):
            raise composer.unknown(next(iter(owners.values())).values, key)

    result = list(grid.cells.values())
    if not result:
        raise InputError(f"No recipe of {file.name} is for that dataset and model.")
    check_all_read(composer, given, dict.fromkeys(cell.method for cell in result))
    result = _checked(result)
    if any(cell.config.fold == ALL for cell in result):
        raise InputError(
            f"fold={ALL} leaves nothing to score, so it is for train, not for a sweep."
        )
    if file.recommend:
        result = [cell for cell in result if not _lacks_direction(cell, given)] or result
        for cell in result:  # Every fold gets as many runs.
            more = range(1, 1 + -len(cell.seeds) % cell.folds)
            cell.seeds += tuple(max(cell.seeds) + each for each in more)
    skip_idle_depths(result)
    note_ignored(result)
    _label(result, file, given, rates_vary=grid.rates_vary)
    for key in ("trials", "repeats"):
        if key in given and not any(cell.space for cell in result):
            say(f"Nothing is searched, so {key} is not read; search with choice() or interval().")
    for key, owners in lacking.items():
        if key in given:
            say(f"{key} does not apply to {', '.join(owners)}.")
    return result


class _Grid:
    """Collects the distinct cells, one for each arm.

    used:    the settings that some cell takes.
    lacking: for each setting that some classes lack, a cell of each such class.
    rates_vary: the grid lists several drop rates.
    """

    def __init__(
        self,
        composer: Composer,
        file: SweepFile,
        given: Mapping[str, Any],
        blocks: list[Overrides],
        many_seeds: bool,
    ) -> None:
        self._composer, self._file, self._given = composer, file, given
        self._many_seeds = many_seeds
        rates = (b.grid.get("drop_rate", [b.fixed.get("drop_rate")]) for b in blocks)
        self.rates_vary = len({repr(r) for own in rates for r in own if r is not None}) > 1
        self._graphs: dict[str, Graph] = {}
        self._built: dict[str, Cell] = {}
        self.cells: dict[str, Cell] = {}
        self.used: set[str] = set()
        self.lacking: dict[str, dict[str, Cell]] = defaultdict(dict)

    def add(self, block: Overrides, values: Mapping[str, Any]) -> None:
        composer = self._composer
        values = {k: v for k, v in values.items() if k not in _OPTIONAL or v is not None}
        space = _space(composer, self._file, block, values)
        tuned = any(key.startswith("method.") or composer.takes(values, key) for key in space)
        for arm in in_sweep(composer, values, space, tuned=tuned, rates_vary=self.rates_vary):
            cell = self._cell(block, arm, space, tuned)
            cell.table = CANDIDATES if cell.is_candidate else cell.table or usual_table(values)
            if cell.method != NO_METHOD:
                cell.alone = self._cell(block, arm | {"method": NO_METHOD}, space, tuned)
            self.cells.setdefault(_signature(cell.values, cell.space, tuned), cell)
            self.used.update(cell.values, cell.space, cell.ignored)
            for key in cell.lacks:
                self.lacking[key][cell.names.get(key.partition(".")[0], "")] = cell

    def _cell(
        self,
        block: Overrides,
        values: Mapping[str, Any],
        space: Mapping[str, Dimension],
        tuned: bool,
    ) -> Cell:
        """One arm, less the settings that its classes lack or ignore. Equal arms are one object."""
        composer = self._composer
        values, space = composer.method(values, space).arm(values, space, self._given, tuned=tuned)
        lacks = {key for key in (*values, *space) if not composer.takes(values, key)}
        values = {key: value for key, value in values.items() if key not in lacks}
        space = {key: dimension for key, dimension in space.items() if key not in lacks}
        if (asked := _signature(values, space, tuned)) not in self._built:
            cell = Cell(composer, values, space, graphs=self._graphs, tuned=tuned)
            cell.is_candidate = self._file.recommend
            cell = without_ignored(cell)
            cell.seeds = _seeds(cell, block, self._many_seeds)
            cell = self._built.setdefault(_signature(cell.values, cell.space, tuned), cell)
            self._built[asked] = cell
        self._built[asked].lacks |= lacks
        return self._built[asked]


def _lacks_direction(cell: Cell, given: Mapping[str, Any]) -> bool:
    """Whether a file's candidate is there only to try direction, and the graph has none."""
    keys = {"model.in_and_out", "method.in_and_out"} & cell.values.keys() - given.keys()
    is_for_arcs = keys or (cell.names["model"] == "dirgnn" and "model" not in given)
    return bool(is_for_arcs) and not cell.graph.directed


def _signature(values: Mapping[str, Any], space: Mapping[str, Dimension], tuned: bool) -> str:
    return repr((sorted(values.items()), sorted(space.items()), tuned))


def _is_selected(
    composer: Composer,
    file: SweepFile,
    block: Mapping[str, Any],
    values: Mapping[str, Any],
    given: Mapping[str, Any],
) -> bool:
    """A data set, model or recipe that is given picks the file's cells that have it, if any do."""

    def lists(axes: Mapping[str, Any], key: str) -> bool:
        if key in axes:
            return values[key] in values_of(axes[key])
        recipes = filter(None, values_of(axes.get("recipe")))
        return any(composer.choices({"recipe": name})[key] == values[key] for name in recipes)

    if given.get("recipe") and values.get("recipe"):
        owners = [axes for axes in file.grid if "recipe" in axes and lists(axes, "recipe")]
        if owners and block not in owners:
            return False
    for key in given.keys() & {"dataset", "model"} & values.keys():
        if key not in block and "recipe" not in given and values.get("recipe"):
            if not lists({"recipe": values["recipe"]}, key):
                return False
        elif key in block and not lists(block, key):
            if any(lists(other, key) for other in file.grid):
                return False
            tailored = [axes for axes in file.grid if _is_tailored(axes)]
            if key == "model" and block in tailored and len(tailored) < len(file.grid):
                return False
    return True


def _is_tailored(block: Mapping[str, Any]) -> bool:
    """Whether the block is for one model, and has settings that would not suit another."""
    models = values_of(block["model"]) if "model" in block else []
    if len(models) != 1:
        return False
    # For a model that is no network, even `train.epochs` has another meaning.
    is_special = models[0] in ESTIMATORS and len(block) > 1
    return is_special or any(key.startswith("model.") for key in block)


def _recipe(composer: Composer, values: Mapping[str, Any]) -> dict[str, str]:
    """The recipe of the cell's data set, split and model, unless that is for another depth."""
    groups = _groups(composer, values)
    names, config = composer.choices(groups), composer.config(groups)
    split = values.get("dataset.split", config.dataset.get("split"))
    name = f"{names['dataset']}_{split}_{names['model']}"
    if name not in composer.options("recipe"):
        return {}
    fits = "depth" not in values or composer.config({"recipe": name}).depth == config.depth
    return {"recipe": name} if fits else {}


def _groups(composer: Composer, values: Mapping[str, Any]) -> dict[str, Any]:
    """The choice of groups, with the data set's settings: some, such as a path, have no default."""
    return {
        key: value
        for key, value in values.items()
        if key in composer.groups - {"method"}
        or (key.startswith("dataset.") and composer.takes(values, key))
    }


def _points(block: Overrides) -> Iterator[dict[str, Any]]:
    for key in (*block.grid, *block.space):
        if key in OPTIONS:
            raise InputError(f"{key} takes one value for the whole sweep.")
    axes = {key: values for key, values in block.grid.items() if key != "seed"}
    for point in product(*axes.values()):
        yield block.fixed | dict(zip(axes, point, strict=True))


def _space(
    composer: Composer, file: SweepFile, block: Overrides, values: Mapping[str, Any]
) -> dict[str, Dimension]:
    space: dict[str, Dimension] = {}
    if not values.get("recipe"):  # A recipe is the result of a search.
        space |= file.space
        if file.model_space:
            space |= read_space(composer.config(_groups(composer, values)).space)
    space = {key: dimension for key, dimension in space.items() if key not in values} | block.space
    for key in space:
        is_group = key in composer.groups and key != "drop_rate"
        if is_group or key in ("seed", "metric", *OPTIONS) or key.startswith("dataset."):
            raise InputError(f"{key} cannot be searched; list its values as {key}=a,b instead.")
    return space


def _seeds(cell: Cell, block: Overrides, many_seeds: bool) -> tuple[int, ...]:
    if "seed" in block.grid:
        return tuple(check_count("seed", seed, low=0, high=2**31) for seed in block.grid["seed"])
    count = cell.config.seeds if many_seeds or cell.tuned or "seeds" in block.fixed else 1
    return tuple(range(cell.config.seed, cell.config.seed + count))


def _checked(cells: list[Cell]) -> list[Cell]:
    """The cells, with those that cannot run marked. Under `paper` the model then runs alone."""
    refusals = _refusals(cells)
    known = {*map(id, cells)}
    orphans = {
        id(cell.alone): cell.alone
        for cell, error in refusals
        if cell.alone and cell.config.protocol == PAPER and not isinstance(error, DepthError)
    }
    added = [cell for key, cell in orphans.items() if key not in known]
    refusals += _refusals(added)
    cells = cells + added
    if all(cell.skipped for cell in cells):
        raise refusals[-1][1]
    for note in dict.fromkeys(n for cell in cells if not cell.skipped for n in cell.remarks()):
        say(note)
    for note in dict.fromkeys(str(e) for _, e in refusals if not isinstance(e, DepthError)):
        say(f"Skipping: {note}")
    return cells


def _refusals(cells: list[Cell]) -> list[tuple[Cell, InputError]]:
    """Skip each cell that cannot run, and give the reasons. A wrong setting raises instead."""
    checked = set()
    refusals: list[tuple[Cell, InputError]] = []
    for cell in cells:
        try:
            cell.check()
        except (DepthError, NotApplicableError) as error:
            cell.skipped = True
            refusals.append((cell, error))
            continue
        for key, dimension in cell.space.items():
            case = repr((cell.names["model"], cell.names["sampler"], cell.method, key, dimension))
            if case not in checked:
                checked.add(case)
                _check_dimension(cell, key, dimension)
    # Data is read only once every setting has passed.
    for cell in cells:
        if not cell.skipped and (refusal := cell.refusal()):
            cell.skipped = True
            refusals.append((cell, refusal))
    return refusals


def _check_dimension(cell: Cell, key: str, dimension: Dimension) -> None:
    try:
        for value in dimension.values:
            trial = cell.trial({key: value})
            trial.check()
            # A study is named by its code, so that must be the same in all its trials.
            if trial.model.wrapped != cell.trial().model.wrapped:
                raise InputError(f"{key} cannot be searched; list its values as {key}=a,b instead.")
    except InputError as error:
        if isinstance(dimension, Interval) and "whole number" in str(error):
            raise InputError(f"{error} Search whole numbers with int(interval(a,b)).") from error
        raise


def _label(
    cells: list[Cell], file: SweepFile, given: Mapping[str, Any], *, rates_vary: bool
) -> None:
    """Give each cell the axes that keep its rows apart from every other cell's."""
    keys = {key for block in file.grid for key in block}
    keys |= {key for key, value in given.items() if isinstance(value, Axis)}
    varying = [
        key
        for key in sorted(keys - {*_PLACED, "drop_rate"})
        if len({repr(cell.values[key]) for cell in cells if key in cell.values}) > 1
    ]
    if file.recommend:  # Each candidate has settings of its own; only twins need them named.
        varying = []
    # The cells cannot show this: the model alone has no rate, and a recipe brings its own.
    varying = sorted(varying + ["drop_rate"] * rates_vary)
    for cell in cells:
        cell.axes = {key: cell.values[key] for key in varying if key in cell.values}
        # Even a fixed perturbation places a cell, since the data's hash does not show it.
        cell.axes = {k: v for k, v in cell.axes.items() if PERTURBATIONS.get(k, ...) != v}
        cell.axes |= cell.perturbation.settings()
    # Two recipes, or blocks that set different keys, can still meet in one place.
    places = defaultdict(list)
    for cell in cells:
        places[repr((cell.place(), cell.axes, cell.method))].append(cell)
    for neighbours in places.values():
        for key in sorted(keys - {*_PLACED} | {"recipe"}):
            if len({repr(cell.values.get(key)) for cell in neighbours}) > 1:
                for cell in neighbours:
                    if key in cell.values or not file.recommend:
                        cell.axes = {**cell.axes, key: cell.values.get(key)}
