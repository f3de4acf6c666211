"""`dropedge-lab export`: one anonymous zip of an experiment, to hand on or to submit."""

import re
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output, size_text
from dropedge_lab.cli.report import say_which
from dropedge_lab.cli.settings import read_settings
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.schema import COMPARISONS
from dropedge_lab.lab.export.bundle import bundle
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.recorded import Recorded
from dropedge_lab.lab.sweep.reports import comparisons
from dropedge_lab.remarks import say

_SETTINGS = ("name", "output", *COMPARISONS, "store", "tracking_uri")


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    options = composer.config(read_settings(composer, "export", call.arguments, _SETTINGS))
    options.output = options.output or "./"
    Output(options, "export", {"text": ".zip"})  # Refuses a bad place before the work.
    destination = Destination.of(options)
    recorded = Recorded(destination)
    (name,) = recorded.choose(options.name)
    say_which([name], recorded)
    result = bundle(destination, recorded, name, composer.config_dirs, **comparisons(options))

    stem = re.sub(r"[^\w.-]+", "_", result.name).strip("._-")[:60] or "export"
    output = Output(options, stem, {"text": ".zip"})
    for line in (*result.notes, *result.advice):
        say(line)
    with output.file() as partial:
        with ZipFile(partial, "w") as archive:
            for member in sorted(result.files):
                # A bare ZipInfo has no owner, and a fixed date that gives no time zone away.
                info = ZipInfo(member)
                info.external_attr = (0o40755 if info.is_dir() else 0o100644) << 16
                archive.writestr(info, result.files[member], ZIP_DEFLATED)
        size = size_text(partial.stat().st_size)
        say(f"Trainings: {result.trainings:,}; files: {len(result.files)}; {size}.")
    return 0
