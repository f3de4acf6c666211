"""The experiments in MLflow and in files of records, read as one collection."""

from collections.abc import Sequence
from pathlib import Path

from dropedge_lab.errors import check_choice
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.experiments import open_reader
from dropedge_lab.records import Experiment
from dropedge_lab.report.aggregate.merging import check_joinable, merge
from dropedge_lab.report.records_file import read_records


class Recorded:
    """The experiments in MLflow, in files of records, or in both."""

    def __init__(self, destination: Destination | None, files: Sequence[str] = ()) -> None:
        self._files = [read_records(Path(file).expanduser()) for file in files]
        self._tracker = open_reader(destination) if destination else None
        self._tracked = self._tracker.experiments() if self._tracker else {}
        filed = [name for file in self._files for name in file]
        self.names = list(dict.fromkeys([*filed, *self._tracked]))
        # A file keeps no curves.
        self.curves = self._tracker.curve if self._tracker and not files else None

    def choose(self, name: str | None) -> list[str]:
        """The names, checked. By default MLflow's latest, or else the first of each file."""
        if name and "," in name and name not in self.names:
            parts = filter(None, map(str.strip, name.split(",")))
            names = [*dict.fromkeys(found for part in parts for found in self.choose(part))]
            check_joinable({each: self.read(each) for each in names})
            return names
        if self._tracker and (not self._files or (name is None and self._tracked)):
            return [str(self._tracker.experiment(name).name)]
        if name is None:
            return list(dict.fromkeys(next(iter(file)) for file in self._files))
        return [check_choice("name", name, self.names)]

    def read(self, *names: str) -> Experiment:
        """These experiments from every source, as one. Empty if there is none."""
        sources = [file[name] for file in self._files for name in names if name in file]
        if tracker := self._tracker:
            sources += [tracker.read(name) for name in names if name in self._tracked]
        return merge(sources)
