import csv
import zipfile

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.records import Experiment
from dropedge_lab.report import records_file
from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import run, searched, split

EXPERIMENTS = {"one": Experiment(*split(searched([0.8] * 7)))}
TEXT = records_csv(EXPERIMENTS)


def zipped(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    path = tmp_path / "cut.csv"
    for length in range(len(TEXT) - 1):
        path.write_text(TEXT[:length])
        with pytest.raises(InputError, match="Cannot read"):
            read_records(path)


def test_a_file_without_a_count_reads_unless_it_ends_within_a_line(tmp_path):
    old = "".join(line.rpartition(",")[0] + "\n" for line in TEXT.splitlines())
    (path := tmp_path / "old.csv").write_text(old)
    assert records_csv(read_records(path)) == TEXT
    path.write_text(old[:-20])
    with pytest.raises(InputError, match="cut short"):
        read_records(path)


def test_a_file_sorted_in_a_spreadsheet_still_reads(tmp_path):
    header, *lines = TEXT.splitlines()
    (path := tmp_path / "sorted.csv").write_text("\n".join([header, *reversed(lines)]))
    assert records_csv(read_records(path)) == TEXT


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_file_saved_with_another_separator_still_reads(tmp_path, separator):
    with (path := tmp_path / "saved.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(csv.reader(TEXT.splitlines()))
    assert records_csv(read_records(path)) == TEXT


def test_commands_and_undecodable_names_survive(tmp_path):
    experiments = {"caf\udce9": Experiment([run(dataset="caf\udce9", settings={})], [])}
    (path := tmp_path / "all.csv").write_text(records_csv(experiments, commands=True), "utf-8")
    assert read_records(path) == experiments


@pytest.mark.parametrize("member", ["records.csv", "supplement/records.csv"])
def test_a_zip_is_read_whatever_its_name(tmp_path, member):
    assert records_csv(read_records(zipped(tmp_path / "download", {member: TEXT}))) == TEXT


def test_a_zip_that_cannot_be_used_is_explained(tmp_path):
    path = tmp_path / "a.zip"
    with pytest.raises(InputError, match=r"must hold one records\.csv"):
        read_records(zipped(path, {"other.csv": TEXT}))
    with pytest.raises(InputError, match="compression"):
        read_records(zipped(path, {"records.csv": TEXT}, zipfile.ZIP_BZIP2))
    whole = zipped(path, {"records.csv": TEXT}).read_bytes()
    for content in (whole[:-30], whole[:60] + bytes(20) + whole[80:]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            read_records(path)


def test_an_oversized_zip_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("records.csv", bytes(records_file.MAX_UNZIPPED_BYTES + 1))
    with pytest.raises(InputError, match="over 128 MiB"):
        read_records(tmp_path / "a.zip")


@pytest.mark.parametrize("cell", ["N/A", '"""0.8"""', "[1]"])
def test_a_value_of_the_wrong_kind_is_named(tmp_path, cell):
    (path := tmp_path / "edited.csv").write_text(TEXT.replace(",0.99,", f",{cell},", 1))
    with pytest.raises(InputError, match=r"line 3 has .* in the column val_score"):
        read_records(path)


def test_whole_numbers_may_have_a_point_and_blank_lines_are_skipped(tmp_path):
    (path := tmp_path / "saved.csv").write_text(TEXT.replace("_b,4,", "_b,4.0,")[:-1] + ".0\n  \n")
    assert records_csv(read_records(path)) == TEXT
