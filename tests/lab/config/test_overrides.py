import shlex

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import Axis, Choice, Interval, as_argument, parse


def read(argument):
    (value,) = parse([argument], lambda group: ["gcn", "gcn_b", "jknet"]).values()
    return value


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("depth=4", 4),
        ("depth=4,8,4", Axis((4, 8))),
        ("model='gcn','jknet'", Axis(("gcn", "jknet"))),
        ("model=glob(gcn*)", Axis(("gcn", "gcn_b"))),
        ("seed=range(3)", Axis((0, 1, 2))),
        ("drop_rate=range(0,0.4,0.1)", Axis((0, 0.1, 0.2, 0.3))),
        ("train.lr=choice(1e-3,0.1)", Choice((0.001, 0.1))),
        ("train.lr=tag(log,interval(0.1,1))", Interval(0.1, 1, log=True)),
        ("+model.sizes=[1,2]", [1, 2]),
    ],
)
def test_grammar(argument, value):
    assert read(argument) == value


@pytest.mark.parametrize(
    "text", ["~/x", "data (1)", "région", "http://h/?x=1", "a,b", "007", "${HOME}", r"a\${b}"]
)
def test_paths_reach_the_config_as_typed(text):
    composer = Composer.create()
    assert composer.config(composer.parse([f"store={text}"])).store == text


@pytest.mark.parametrize("value", [0.1, 1e-05, 3, True, None, "sym", "a b,c", "1.5", [1, "x y"]])
def test_a_written_argument_reads_back(value):
    (word,) = shlex.split(as_argument("model.x", value))
    assert read(word) == value


@pytest.mark.parametrize(
    "argument", ["depth", "depth=", "a=((", "a=range(0)", "a=range(9999999999)", "a=interval(2,1)"]
)
def test_nonsense_is_refused(argument):
    with pytest.raises(InputError):
        read(argument)
