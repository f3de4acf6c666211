"""`dropedge-lab export`: one anonymous zip of experiments, to hand on or to submit."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output, size_text
from dropedge_lab.cli.report import say_which
from dropedge_lab.cli.settings import read_settings, refuse
from dropedge_lab.errors import check_flag
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.export.bundle import Bundle
from dropedge_lab.lab.export.environment import bare_member
from dropedge_lab.lab.export.tables import TABLE_SETTINGS
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.recorded import Recorded
from dropedge_lab.remarks import say

_SETTINGS = ("name", "output", "data", *TABLE_SETTINGS, "store", "tracking_uri")


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    values = read_settings(composer, "export", call.arguments, _SETTINGS, TABLE_SETTINGS)
    tables = {key: values.pop(key) for key in TABLE_SETTINGS if key in values}
    with_data = check_flag("data", values.pop("data", False))
    refuse(values, [key for key in values if key not in _SETTINGS], "is no setting of export")
    options = composer.config(values)
    options.output = options.output or "./"
    Output(options, "export", {"text": ".zip"})  # Refuses a bad place before the work.
    destination = Destination.of(options)
    recorded = Recorded(destination)
    # One by one, since a supplement may hold experiments that no table could join.
    asked = (
        [options.name] if options.name in (None, *recorded.names) else str(options.name).split(",")
    )
    names = [*dict.fromkeys(recorded.choose(each and each.strip())[0] for each in asked)]
    say_which(names, recorded)

    bundle = Bundle(destination, recorded, names, composer.config_dirs)
    stem = re.sub(r"[^\w.-]+", "_", bundle.name).strip("._-")[:60] or "export"
    with TemporaryDirectory() as draft:
        given = {key: value for key, value in tables.items() if value != "null"}
        bundle.write(Path(draft), given, with_data=with_data)
        for line in (*bundle.notes, *bundle.advice):
            say(line)
        with Output(options, stem, {"text": ".zip"}).file() as partial:
            files = _zip(Path(draft), partial)
            size = size_text(partial.stat().st_size)
            say(f"Trainings: {len(bundle.records):,}; files: {files}; {size}.")
    return 0


def _zip(folder: Path, target: Path) -> int:
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    with ZipFile(target, "w") as archive:
        for file in files:
            member = bare_member(file.relative_to(folder).as_posix())
            member.file_size = file.stat().st_size  # Over 2 GiB, it needs a longer header.
            with file.open("rb") as content, archive.open(member, "w") as packed:
                shutil.copyfileobj(content, packed)
    return len(files)
