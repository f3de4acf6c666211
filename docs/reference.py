"""Rewrite the commands and settings in reference.md from conf/ and the command line's help."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from dropedge_lab.cli.usage import COMMANDS, described_settings
from dropedge_lab.lab.config.shipped import shipped

PAGE = Path(__file__).with_name("reference.md")
_GENERATED = re.compile(r"(<!-- reference\.py: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = ("| " + " | ".join(row) + " |\n" for row in (header, *rows))
    return head + "|---" * len(header) + "|\n" + "".join(body)


def commands() -> str:
    rows = [(job, f"`{name} {example}`") for name, (job, example) in COMMANDS.items()]
    return table(("To", "Run `dropedge-lab`"), rows)


def settings() -> str:
    tables = []
    for heading, section in described_settings().items():
        rows = [
            (f"`{name}={default}`" if default else f"`{name}`", meaning.replace("*", r"\*"))
            for name, default, meaning in section
        ]
        tables.append(table((heading, "Meaning"), rows))
    return "\n".join(tables)


def file_defaults(tree: dict[str, Any], group: str, prefix: str = "") -> Iterator[str]:
    """A file's settings as they are typed, less the `group.` before its own arguments."""
    for key, value in tree.items():
        if key in ("_target_", "space", "name"):
            continue
        if isinstance(value, dict):
            yield from file_defaults(value, group, "" if key == group else f"{prefix}{key}.")
        elif value in (None, "???"):
            yield f"{prefix}{key}"
        else:
            typed = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            yield f"{prefix}{key}={typed}"


def composed(path: Path) -> dict[str, Any]:
    """A file's settings, over those of the files that its `defaults` name."""
    tree = yaml.safe_load(path.read_text("utf-8")) or {}
    parents = [path.with_stem(name) for name in tree.pop("defaults", []) if name != "_self_"]
    return OmegaConf.to_container(OmegaConf.merge(*map(composed, parents), tree))


def groups() -> str:
    tables = []
    for group in ("model", "method", "sampler", "dataset"):
        alike = defaultdict(list)
        for path in sorted((shipped("conf") / group).glob("*.yaml")):
            alike[" ".join(file_defaults(composed(path), group))].append(f"`{path.stem}`")
        rows = [(", ".join(names), f"`{typed}`") for typed, names in alike.items() if typed]
        tables.append(table((f"`{group}=`", "Settings and defaults"), rows))
    return "\n".join(tables)


def refreshed(page: str) -> str:
    parts = {"commands": commands, "settings": settings, "groups": groups}
    return _GENERATED.sub(lambda found: f"{found[1]}{parts[found[2]]()}{found[3]}", page)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text("utf-8")), "utf-8")
