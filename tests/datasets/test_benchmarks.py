import hashlib
import io

import numpy as np
import pytest

from dropedge_lab import InputError, load_benchmark
from dropedge_lab.datasets.benchmarks import BENCHMARKS, GNN_BENCHMARK, HETEROPHILOUS
from dropedge_lab.datasets.fetch import download
from dropedge_lab.datasets.fetch.download import FetchError, checked
from dropedge_lab.datasets.fetch.folders import FOLDER_NAMES
from tests.datasets.files import dense
from tests.datasets.stand_ins import FEATURES, PARTS, benchmark_file, real_graph, use_stand_ins

# Nodes, edges and features as published, and the hash that stored sweeps know the graph by.
REAL = {
    "minesweeper": (10_000, 39_402, 7, "8c2713b70ff40798"),
    "tolokers": (11_758, 519_000, 10, "a6ea720b1dbabdd5"),
    "chameleon_filtered": (890, 8_854, 2_325, "77f2e3fd3e205302"),
    "squirrel_filtered": (2_223, 46_998, 2_089, "ab6c5724504b34c7"),
    "actor": (7_600, 26_659, 932, "7c4717d837afafc2"),
    "cornell": (183, 277, 1_703, "329bf9177df892f5"),
    "texas": (183, 279, 1_703, "5530d10c92fc02fa"),
    "wisconsin": (251, 450, 1_703, "dc9e5f35b90b0ff8"),
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A machine with no data."""
    pytest.importorskip("pooch")
    monkeypatch.delenv("DROPEDGE_LAB_DATA", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/dropedge-lab"


@pytest.fixture
def publish(cache, mirror, monkeypatch):
    """Puts a stand-in for a graph on the mirror, pinned by its blob id."""

    def put(name):
        collection, file = BENCHMARKS[name].collection, BENCHMARKS[name].file
        mirror.files[file] = content = benchmark_file(collection)
        blob_id = hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()
        monkeypatch.setitem(collection.pins, file, blob_id)
        monkeypatch.setenv(collection.mirror_variable, mirror.url)
        return file

    return put


@pytest.mark.parametrize("name", REAL)
def test_a_real_graph_has_its_published_sizes_and_keeps_its_hash(name):
    graph = real_graph(name)
    assert (graph.num_nodes, graph.num_edges, graph.num_features, graph.fingerprint) == REAL[name]


def test_every_graph_has_one_pin_and_a_folder_that_predict_protects():
    files = [(each.collection.folder, each.file) for each in BENCHMARKS.values()]
    pinned = [(each.folder, file) for each in (HETEROPHILOUS, GNN_BENCHMARK) for file in each.pins]
    assert sorted(files) == sorted(pinned) and len(files) == 15
    assert {folder for folder, _ in files} <= {*FOLDER_NAMES}


def test_a_blob_id_is_gits_own():
    pin = "ce013625030ba8dba906f756967f9e9ca394464a"  # From git hash-object.
    assert checked(b"hello\n", pin, "hello") == b"hello\n"
    with pytest.raises(FetchError, match="truncated or edited"):
        checked(b"hello", pin, "hello")


@pytest.mark.parametrize("name", sorted(BENCHMARKS.keys() - REAL.keys()))
def test_a_graph_is_fetched_once_and_read_in_its_layout(name, publish, mirror, cache):
    file, collection = publish(name), BENCHMARKS[name].collection
    graph = load_benchmark(name)
    assert load_benchmark(name, download=False).fingerprint == graph.fingerprint
    assert mirror.requests == [file] and (cache / collection.folder / file).is_file()
    assert (graph.name, graph.num_edges, {*graph.adjacency.data}) == (name, 30, {1})
    assert np.array_equal(dense(graph.features), FEATURES) == (collection is HETEROPHILOUS)
    assert graph.split.name == ("given" if collection is HETEROPHILOUS else "random")


@pytest.mark.parametrize("name", ["amazon_photo", "coauthor_cs"])
def test_shchurs_features_are_binary_as_in_pyg_unless_the_raw_ones_are_asked_for(name, monkeypatch):
    npz = pytest.importorskip("torch_geometric.io.npz")
    use_stand_ins(monkeypatch)
    theirs = npz.read_npz(io.BytesIO(benchmark_file(GNN_BENCHMARK)))
    assert np.array_equal(dense(load_benchmark(name).features), theirs.x)
    assert np.array_equal(dense(load_benchmark(name, raw_features=True).features), FEATURES)


def test_the_index_chooses_a_given_split_and_the_seed_a_random_one(monkeypatch):
    use_stand_ins(monkeypatch)
    given = load_benchmark("questions", split_index=7).split
    assert np.array_equal(given.test, np.flatnonzero(PARTS[7] == 2))
    for name in ("questions", "coauthor_cs"):
        hashes = [load_benchmark(name, split="random", split_seed=n).fingerprint for n in (0, 0, 1)]
        assert hashes[0] == hashes[1] != hashes[2]
    with pytest.raises(InputError, match="coauthor_cs comes with no split"):
        load_benchmark("coauthor_cs", split="given")


def test_the_notes_give_credit_and_warn_of_the_webkb_graphs(monkeypatch):
    use_stand_ins(monkeypatch)
    notes = {name: " ".join(load_benchmark(name).notes) for name in BENCHMARKS}
    assert all(BENCHMARKS[name].credit in text for name, text in notes.items())
    small = {name for name, text in notes.items() if "too few to rank methods" in text}
    assert small == {"cornell", "texas", "wisconsin"}


def test_a_users_wrong_file_is_kept_and_a_good_one_cached(publish, tmp_path, cache, capsys):
    theirs = tmp_path / "data/heterophilous" / publish("questions")
    theirs.parent.mkdir(parents=True)
    theirs.write_bytes(b"edited")
    load_benchmark("questions", data_dir=tmp_path / "data")
    assert f"{theirs} is not the published file" in capsys.readouterr().err
    assert theirs.read_bytes() == b"edited" and (cache / "heterophilous/questions.npz").is_file()


def test_an_overlong_reply_is_never_saved(publish, mirror, cache, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 100)
    file = publish("amazon_photo")
    with pytest.raises(FetchError, match="longer than 100 bytes"):
        load_benchmark("amazon_photo")
    assert not [*cache.rglob(file)]


@pytest.mark.parametrize("allowed", [True, False])
def test_with_no_source_the_message_says_what_to_put_where(allowed, cache, tmp_path):
    with pytest.raises((FetchError, InputError)) as caught:
        load_benchmark("coauthor_physics", data_dir=tmp_path, download=allowed)
    advice = f"Get {GNN_BENCHMARK.url}/ms_academic_phy.npz and put it in {tmp_path}/gnn_benchmark"
    assert str(caught.value).endswith(advice)
