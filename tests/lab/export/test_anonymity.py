import pytest

from dropedge_lab.lab.export.anonymity import Scrubber


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("dataset.edges=/scratch/lab7/edges.csv seed=1", "dataset.edges=edges.csv seed=1"),
        ("'dataset.nodes=/mnt/My Lab Data/all nodes.csv'", "'dataset.nodes=all nodes.csv'"),
        ("edges: /srv/caf\udce9/e.csv", "edges: e.csv"),
        ('File "/opt/x/lib/a.py", line 3', 'File "a.py", line 3'),
        ("No /srv/a/b.csv or /srv/a/c.csv", "No b.csv or c.csv"),
        ('DATA = "/scratch"', 'DATA = "scratch"'),
        (r"C:\Users\carol\edges.csv", "edges.csv"),
        ("/home/bob, by Bob", "anonymous, by anonymous"),
        (
            "class AdaNet, ada_gcn, myAda, ADA2",
            "class anonymousNet, anonymous_gcn, myanonymous, anonymous2",
        ),
        ("on node7.lab.edu", "on anonymous"),
        ("# Ask grace.h@uni.ac.uk.", "# Ask anonymous."),
        ("tracking_uri: https://mlflow.lab.edu", "tracking_uri: anonymous"),
        ("'postgresql+psycopg://me:pw@db/x' tcp://head:8786", "'anonymous' anonymous"),
        ("http://10.0.0.3:5000/x or 10.0.0.4:8786", "anonymous or anonymous"),
    ],
)
def test_what_identifies_is_replaced(text, clean):
    assert Scrubber(["ada", "node7.lab.edu", "node7"], ["/home/bob/x"]).text(text) == clean


@pytest.mark.parametrize(
    "text",
    [
        "defaults:\n  - override /dataset: cora\n  - /model/gcn@model\n",
        "y = a / b + c/d/e + f(x)/2/n + (g /h) + w@x.t() + a@b.to(c)",
        'f"{folder}/raw/x.csv", folder + "/raw/y.csv", "data/z.csv", ../up/x, "/".join(p)',
        "adam, Canada, 12ada34567890, dataset.root, cora/full, https://arxiv.org/abs/1907.10903",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert Scrubber(["ada", "root"]).text(text) == text


def test_two_files_of_one_name_stay_apart():
    paths = ["/srv/a/x.csv", "/srv/b/x.csv", "/srv/a/x.csv"]
    assert Scrubber([]).value({"files": paths}) == {"files": ["x.csv", "2/x.csv", "x.csv"]}


def test_a_known_folder_gets_its_new_name():
    text = "/srv/mine /srv/mine/a.py /srv/mine2/b.py"
    assert Scrubber([]).text(text, {"/srv/mine": "new"}) == "new new/a.py b.py"


def test_what_cannot_be_replaced_safely_is_suspected():
    scrubber = Scrubber(["grace"])
    assert scrubber.suspects("gracenet") and scrubber.suspects("https://github.com/someone")
    assert not scrubber.suspects("import torch")


def test_a_known_path_is_found_whatever_its_characters():
    folder = "/srv/O'Neil (old), v2"
    scrubber = Scrubber([], paths=[f"{folder}/edges.csv"])
    assert scrubber.text(f"Cannot read {folder}/raw/x.csv today") == "Cannot read x.csv today"


def test_a_name_that_code_needs_goes_only_from_comments_and_paths():
    scrubber = Scrubber(["max", "adam"])
    text = scrubber.text("h.max(), optimizer=adam, '/home/max', cluster: Tensor  # By Max")
    assert text == "h.max(), optimizer=adam, 'anonymous', cluster: Tensor  # By anonymous"
    assert scrubber.suspects(text)
