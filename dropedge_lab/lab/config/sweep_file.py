"""Sweep files: fixed settings, a grid of cells, and the space to search in each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dropedge_lab.errors import InputError, check_choice, check_flag
from dropedge_lab.lab.config.folders import shipped
from dropedge_lab.lab.config.overrides import (
    LITERAL,
    Axis,
    Choice,
    Dimension,
    distinct,
    parse_value,
)


@dataclass(frozen=True)
class SweepFile:
    """A sweep file, merged with those that it extends.

    grid:        blocks of axes; the cells are the union of each block's product.
    model_space: whether to search each model's own dimensions too.
    use_recipes: whether a cell that has a published recipe takes it, instead of a search.
    recommend:   whether the sweep ends by saying which cell to use.
    race:        whether cells that are far behind on validation are dropped.
    """

    name: str
    description: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    grid: tuple[Mapping[str, Any], ...] = ({},)
    space: Mapping[str, Dimension] = field(default_factory=dict)
    model_space: bool = False
    use_recipes: bool = False
    recommend: bool = False
    race: bool = False


_SECTIONS = ("extends", *(section.name for section in fields(SweepFile)[1:]))


def shipped_sweeps() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("sweeps").glob("*.yaml"))}


def sweep_files(name: str) -> list[Path]:
    """The file of a sweep, then each that it extends."""
    read_sweep(name)
    paths = [_find(name, Path())]
    while "extends" in (content := OmegaConf.load(paths[-1])):
        paths.append(_find(str(content.extends), paths[-1].parent))
    return paths


def _find(name: str, folder: Path) -> Path:
    path = folder / Path(name).expanduser()
    if not path.is_file():
        path = shipped_sweeps().get(name, path)
    path = path.resolve()
    if not path.is_file():
        if Path(name).suffix or len(Path(name).parts) > 1:
            raise InputError(f"There is no sweep file {path}.")
        check_choice("A sweep that is not a path", name, shipped_sweeps())
    return path


def read_sweep(name: str, folder: Path = Path(), children: tuple[Path, ...] = ()) -> SweepFile:
    """Read a shipped sweep by its name, or any other by its path from `folder`."""
    path = _find(name, folder)
    if path in children:
        raise InputError("it extends itself.")
    try:
        content = OmegaConf.to_container(OmegaConf.load(path))
    except (yaml.YAMLError, OmegaConfBaseException, OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as YAML: {' '.join(str(error).split())}") from error
    try:
        return _sweep(path, _mapping("the file", content), children)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def read_space(section: Any) -> dict[str, Dimension]:
    """Dimensions in Hydra's grammar; a YAML list is a choice."""
    space = {}
    for key, value in flatten("space", section).items():
        dimension = parse_value(key, value) if isinstance(value, str) else value
        if isinstance(dimension, list):
            dimension = Choice(distinct(key, dimension))
        if not isinstance(dimension, Dimension):
            raise InputError(
                f"space needs choice(…), interval(…) or a list for {key}; got {value!r}. "
                "A fixed value belongs in settings."
            )
        space[key] = dimension
    return space


def _sweep(path: Path, content: dict[str, Any], children: tuple[Path, ...]) -> SweepFile:
    if not content:
        raise InputError("it is empty; give it settings, a grid or a space.")
    for section in content:
        check_choice("A section", section, _SECTIONS)
    base = SweepFile(path.stem)
    if "extends" in content:
        base = read_sweep(str(content["extends"]), path.parent, (*children, path))
    settings = flatten("settings", content.get("settings"))
    grid = base.grid
    if "grid" in content:
        blocks = content["grid"] if isinstance(content["grid"], list) else [content["grid"]]
        grid = tuple(map(_block, blocks or [{}]))
    space = read_space(content["space"]) if "space" in content else base.space
    # What this file says of a key wins over what it inherits.
    if "grid" not in content:
        grid = tuple({k: v for k, v in block.items() if k not in settings} for block in grid)
    inherited = {k: v for k, v in base.settings.items() if "space" not in content or k not in space}
    if "space" in content and (both := settings.keys() & space.keys()):
        raise InputError(f"{min(both)} is in both settings and space; keep one.")
    return replace(
        base,
        name=path.stem,
        description=str(content.get("description", "")),
        settings=inherited | settings,
        grid=grid,
        space=space,
        model_space=check_flag("model_space", content.get("model_space", base.model_space)),
        use_recipes=check_flag("use_recipes", content.get("use_recipes", base.use_recipes)),
        recommend=check_flag("recommend", content.get("recommend", base.recommend)),
        race=check_flag("race", content.get("race", base.race)),
    )


def _block(section: Any) -> dict[str, Any]:
    block = flatten("grid", section)
    for key, value in block.items():
        if isinstance(value, list):
            block[key] = Axis(distinct(key, value))
        elif isinstance(value, str) and key not in LITERAL:
            block[key] = parse_value(key, value)
    return block


def flatten(name: str, section: Any, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in _mapping(name, section).items():
        if isinstance(value, dict):
            flat |= flatten(name, value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _mapping(name: str, section: Any) -> dict[str, Any]:
    if section is not None and not isinstance(section, dict):
        raise InputError(f"{name} must hold `key: value` lines.")
    return section or {}
