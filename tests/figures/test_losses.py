import pandas as pd

from dropedge_lab.figures import losses
from dropedge_lab.figures.canvas import save


def training(values, **settings):
    return losses.Training(settings, {"validation": list(enumerate(values))})


def test_lines_are_means_over_seeds_and_are_named_by_what_varies():
    runs = [
        training([2, 1, 0.5], dataset="a", depth=4, drop_rate=0.0),
        training([4, 3], dataset="a", depth=4, drop_rate=0.0),
        training([5, 6], dataset="a", depth=4, drop_rate=0.5),
        training([7, 8], dataset="b", depth=4, drop_rate=0.5),
    ]
    data = losses.table(runs, ["validation"])
    assert data.seeds.tolist() == [2, 2, 1, 1, 1, 1, 1]
    figure = losses.draw(data, "Title", ["dataset"], ["loss"])
    drawn = [[line.get_ydata().tolist() for line in axes.lines] for axes in figure.axes]
    assert drawn == [[[3, 2, 0.5], [5, 6]], [[7, 8]]]
    assert figure.axes[0].lines[1].get_color() == figure.axes[1].lines[0].get_color()
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["drop_rate=0.0", "drop_rate=0.5"]


def test_a_setting_may_be_a_list_or_belong_to_some_runs_only():
    runs = [training([2, 1], sizes=[1, 2]), training([3, 2], sizes=[3], alpha=0.5)]
    figure = losses.draw(losses.table(runs, ["validation"]), "Title", [], ["loss"])
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["sizes=[1, 2]", "sizes=[3], alpha=0.5"]


def test_a_users_name_is_neither_a_formula_in_the_plot_nor_in_the_spreadsheet(tmp_path):
    name = r"=$\nonsense$"
    data = losses.table([training([2, 1], dataset=name)], ["validation"])
    save(losses.draw(data, name, ["dataset"], ["loss"]), data, tmp_path, "own")
    assert pd.read_csv(tmp_path / "own.csv").dataset[0] == f"'{name}"
