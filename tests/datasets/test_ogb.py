import numpy as np
import pytest

from dropedge_lab import InputError, load_ogb
from dropedge_lab.datasets.assembly.limits import LIMITS
from dropedge_lab.datasets.tabular import number_file
from tests.datasets.files import dense
from tests.datasets.stand_ins import OGB, write_ogb

UNREAD = {"raw/edge": "never read"}
REFUSED = {
    "row 0.*must each be 0 or 1": {"raw/node-label": "0,2\n" * 6},
    "is a set of 2 graphs": {"raw/num-node-list": "3\n3\n", **UNREAD},
    "is a set of many graphs": {"raw/graph-label": "1\n"},
    "has several types of node": {"raw/triplet-type-list": "author,writes,paper\n"},
    "is in OGB's binary layout": {"raw/data.npz": ""},
    "has no raw/node-label.csv.gz": {"raw/node-label": None},
    "has more nodes than the limit": {"raw/num-node-list": "111059956\n"},
    "has more edges than the limit": {"raw/num-edge-list": "1615685872\n", **UNREAD},
    "has no split/.*dataset.split=random": {"split/time/train": None},
    "valid.csv.gz.*No such file": {"split/time/valid": None},
    "test.csv.gz names node -1": {"split/time/test": "-1\n"},
    "test.csv.gz must be whole numbers": {"split/time/test": "3.5\n"},
    "test.csv.gz has no rows": {"split/time/test": "\n"},
    "row 2 is in the val and test sets": {"split/time/test": "2\n"},
    "edge 4 joins 4 and 6": {"raw/edge": OGB["raw/edge"].replace("5", "6")},
    "edge.csv.gz has 1 rows, but the graph has 5 edges": {"raw/edge": "0,1\n"},
    "edge.csv.gz must have two nodes": {"raw/edge": "0,1,2\n"},
    "edge.csv.gz, row 1: 'from,to' is not numbers": {"raw/edge": "from,to\n0,1\n"},
    "label.csv.gz has 5 rows, but the graph has 6": {"raw/node-label": "0\n1\n0\n1\n1\n"},
    "feat.csv.gz, row 6: '10' is not 2 numbers": {"raw/node-feat": "1,2\n" * 5 + "10\n"},
    "features, row 5, column 1": {"raw/node-feat": "1,2\n" * 5 + "1,1e99\n"},
}


@pytest.fixture(params=[8, 1 << 22], ids=["many blocks", "one block"])
def _blocks(request, monkeypatch):
    monkeypatch.setattr(number_file, "_BLOCK", request.param)


@pytest.mark.usefixtures("_blocks")
def test_it_reads_the_folder_with_its_own_split(tmp_path):
    graph = load_ogb(write_ogb(tmp_path / "ogbn_tiny"))
    assert (graph.name, graph.num_edges, graph.cleaning.reversed) == ("ogbn_tiny", 4, 1)
    assert dense(graph.features)[[0, 5]].tolist() == [[0.5, -1], [10, 100]]
    assert graph.labels.tolist() == [0, 1, 0, 1, 1, -1]
    split = graph.split
    assert [[*split.train], [*split.val], [*split.test]] == [[0, 1], [2], [3, 4]]
    assert "Hu et al." in graph.notes[0]


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("missing", ["nan", "", '""', "-1"])
def test_an_unlabelled_node_keeps_its_row_and_is_in_no_set(missing, tmp_path):
    labels = f"0.0\n1.0\n0.0\n{missing}\n1.0\n{missing}\n"
    graph = load_ogb(write_ogb(tmp_path, {"raw/node-label": labels}))
    assert graph.labels.tolist() == [0, 1, 0, -1, 1, -1]
    assert graph.split.test.tolist() == [4]


def test_the_counts_the_features_and_for_a_random_split_the_given_one_are_optional(tmp_path):
    absent = ["raw/num-node-list", "raw/num-edge-list", "raw/node-feat", "split/time/train"]
    folder = write_ogb(tmp_path, dict.fromkeys(absent))
    graph = load_ogb(folder, split="random", fractions=(0.4, 0.3, 0.3))
    assert (graph.num_nodes, graph.num_features, graph.split.name) == (6, 4, "random")


def test_several_splits_go_in_alphabetical_order(tmp_path):
    other = {"split/area/train": "3\n2\n", "split/area/valid": "0\n", "split/area/test": "1\n"}
    folder = write_ogb(tmp_path, other)
    assert [load_ogb(folder, split_index=n).split.val.tolist() for n in (0, 1)] == [[0], [2]]


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(message, tmp_path):
    with pytest.raises(InputError, match=f"ogbn_tiny.*{message}"):
        load_ogb(write_ogb(tmp_path / "ogbn_tiny", REFUSED[message]))


def test_a_cut_download_is_named(tmp_path):
    edges = write_ogb(tmp_path) / "raw/edge.csv.gz"
    edges.write_bytes(edges.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"Cannot read .*edge\.csv\.gz"):
        load_ogb(tmp_path)


def test_a_wrong_root_is_explained(tmp_path):
    with pytest.raises(InputError, match="absent is not a folder"):
        load_ogb(tmp_path / "absent")
    write_ogb(tmp_path / "ogbn_tiny")
    with pytest.raises(InputError, match=r"try dataset\.root=.*ogbn_tiny"):
        load_ogb(tmp_path)


def test_reading_stops_at_the_limits_whatever_the_counts_say(tmp_path, monkeypatch):
    folder = write_ogb(tmp_path, {"raw/edge": "0,1\n" * 1000})
    monkeypatch.setattr(number_file, "free_memory", lambda: 1000)
    with pytest.raises(InputError, match=r"edge\.csv\.gz does not fit in memory"):
        load_ogb(folder)
    monkeypatch.setitem(LIMITS, "edges", 999)
    with pytest.raises(InputError, match=r"edge\.csv\.gz has more edges than the limit"):
        load_ogb(folder)


def test_a_saved_encoding_applies_to_a_folder_with_no_split(tmp_path):
    first = load_ogb(write_ogb(tmp_path / "a"))
    folder = write_ogb(tmp_path / "b", {"split/time/train": None})
    second = load_ogb(folder, preprocessing=first.preprocessing)
    assert np.array_equal(dense(second.features), dense(first.features))
