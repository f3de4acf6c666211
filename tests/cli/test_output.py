"""Every `output=` is whole or absent, and `report` reads several files of records."""

import json
import os
import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from dropedge_lab.records import Experiment
from dropedge_lab.report import FORMATS
from dropedge_lab.report.records_file import records_csv
from tests.report.builders import cell, split

LOW, HIGH = [0.80, 0.81, 0.82], [0.85, 0.86, 0.88]


def save(file, **experiments):
    recorded = {name: Experiment(*split(items)) for name, items in experiments.items()}
    Path(file).write_text(records_csv(recorded, commands=True), "utf-8")


@contextmanager
def full_after(size):
    """The system refuses to let a file grow past this size, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("report records=../a.csv table=results format=csv output=out.csv", "out.csv"),
        ("figure lambda dataset=toy output=.", "lambda.png"),
    ],
)
def test_a_full_disk_leaves_the_old_file(cli, command, file):
    save("../a.csv", backbones=cell(LOW, HIGH))
    assert cli(*command.split())[0] == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with full_after(1000):
        status, _, error = cli(*command.split())
    assert status == 1 and file in error and "File too large" in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_output_can_be_a_stream_or_a_link(cli):
    save("a.csv", one=cell(LOW, HIGH))
    table = cli("report", "records=a.csv")[1]
    print("before", flush=True)
    assert cli("report", "records=a.csv", "output=/dev/stdout")[1] == f"before\n{table}"
    reader, writer = os.pipe()
    assert cli("report", "records=a.csv", f"output=/dev/fd/{writer}")[0] == 0
    os.close(writer)
    with os.fdopen(reader, encoding="utf-8") as pipe:
        assert pipe.read() == table
    Path("link").symlink_to("file")
    assert cli("report", "records=a.csv", "output=link")[0] == 0
    assert Path("link").is_symlink() and Path("file").read_text("utf-8") == table


@pytest.mark.parametrize("format", FORMATS)
def test_a_name_that_is_not_utf8_can_be_written(cli, format):
    save("a.csv", one=cell(LOW, HIGH, dataset="caf\udce9"))
    words = ["report", "records=a.csv", "table=params", f"format={format}"]
    status, text, _ = cli(*words)
    assert status == 0 and "caf" in text
    assert cli(*words, "output=out")[0] == 0 and "caf" in Path("out").read_text("utf-8")


def test_several_files_make_one_table_and_the_rest_is_named(cli):
    save("a.csv", laptop=cell(LOW, HIGH), extra=cell(LOW, HIGH, depth=16))
    save("b,c.csv", server=cell(LOW, HIGH) + cell(LOW, HIGH, depth=8))
    Path("b.csv").symlink_to("b,c.csv")
    for words in (["records=a.csv,b.csv"], ["records=a.csv", "records=b,c.csv"]):
        _, text, error = cli("report", *words, "table=depth", "format=json")
        assert [(row["depth"], row["n"]) for row in json.loads(text)] == [(4, 3)] * 2 + [(8, 3)] * 2
        assert "Experiment: laptop + server. Others, for name=: extra." in error
    assert "Experiment: extra." in cli("report", "records=a.csv,b.csv", "name=extra")[2]


def test_the_results_page_says_what_it_leaves_out(cli):
    save("a.csv", backbones=cell(LOW, HIGH), mine=cell(LOW, HIGH))
    status, _, error = cli("report", "records=a.csv", "table=results", "format=csv")
    assert status == 0 and "leaves out mine" in error and "export" in error


@pytest.mark.parametrize("command", ["report", "export", "clean", "train"])
def test_two_stores_are_refused_with_the_way_to_join_them(cli, command):
    status, _, error = cli(command, "store=a", "store=b")
    assert status == 2 and "records=a.zip,b.zip" in error


def test_the_suffix_gives_the_format_unless_that_is_set(cli):
    save("a.csv", one=cell(LOW, HIGH))
    for format, suffix in FORMATS.items():
        file = Path(f"out{suffix.upper()}")
        assert cli("report", "records=a.csv", f"output={file}")[0] == 0
        assert file.read_text("utf-8") == cli("report", "records=a.csv", f"format={format}")[1]
    cli("report", "records=a.csv", "output=plain.html", "format=text")
    assert Path("plain.html").read_text("utf-8") == Path("out.TXT").read_text("utf-8")
    cli("report", "records=a.csv", "output=folder.json/")
    assert Path("folder.json/best.txt").exists()
    assert cli("describe", "dataset=toy", "output=toy.json")[0] == 0
    assert json.loads(Path("toy.json").read_text("utf-8"))
    status, _, error = cli("describe", "dataset=toy", "output=toy.html")
    assert status == 2 and "suffix" in error and not Path("toy.html").exists()
