"""Every table of a sweep in every format: in the store, and attached to the sweep's own run."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from dropedge_lab.lab.storage.ledger import StoreError
from dropedge_lab.lab.storage.sync import MlflowSync
from dropedge_lab.lab.sweep.identity import digest
from dropedge_lab.remarks import say
from dropedge_lab.report import COMPARING, FORMATS, TABLES, Plan, Record, report

_LONGEST_FOLDER = 200


def publish(
    sync: MlflowSync,
    sweep: str,
    records: Sequence[Record],
    plans: Sequence[Plan],
    baseline: str | None,
) -> Path:
    """Write and attach the reports, and return their folder."""
    name = sync.address.experiment
    folder = sync.store.folder / "reports" / _folder_name(name)
    folder.mkdir(parents=True, exist_ok=True)
    render = partial(report, records, plans, curves=sync.curve, name=name)
    # Apart at first, since another sweep of this name may be ending too.
    with TemporaryDirectory(dir=folder, prefix=".partial-") as draft:
        for file, text in _files(render, baseline):
            Path(draft, file).write_text(text, encoding="utf-8", errors="backslashreplace")
        try:
            if not sync.away:
                sync.tracker.attach(sync.address, sweep, Path(draft))
        except StoreError as error:
            say(f"The reports could not be attached to the sweep's run. {error}")
        finally:
            for path in Path(draft).iterdir():
                path.replace(folder / path.name)
    return folder


def _files(render: Callable[..., str], baseline: str | None) -> Iterator[tuple[str, str]]:
    for format, suffix in FORMATS.items():
        if format == "html":  # One page holds every table.
            yield f"report{suffix}", render(format=format, baseline=baseline)
            continue
        for table in TABLES:
            compared = baseline if table in COMPARING else None
            yield table + suffix, render(table=table, format=format, baseline=compared)


def _folder_name(name: str) -> str:
    quoted = quote(name, safe=" ")
    return quoted if quoted.strip(".") and len(quoted) <= _LONGEST_FOLDER else digest(name)
