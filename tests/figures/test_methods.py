import pytest
from scipy import stats

from dropedge_lab.figures import methods
from dropedge_lab.figures.canvas import picture
from dropedge_lab.report import Reporter
from tests.report.builders import method, methods_sweep, plan, split
from tests.report.test_page import NINE

SCORES = [0.80, 0.83, 0.81]


def method_plots(*experiment, **options):
    return methods.method_plots(Reporter(*experiment, **options).sections)


def test_a_panel_for_each_data_set_and_backbone_with_a_line_for_each_method():
    items = methods_sweep(NINE[:4])
    for figure in method_plots(*split(items), dataset="cora,actor").values():
        assert [len(axes.lines) for axes in figure.axes] == [4] * 4
        assert figure.legends[0].get_texts()[0].get_text() == "Original"


def test_nine_methods_are_split_over_panels_with_one_scale_and_a_legend_each():
    figure = method_plots(*split(methods_sweep(NINE)), dataset="cora", model="gcn_b")["depth"]
    legends = [[text.get_text() for text in axes.get_legend().get_texts()] for axes in figure.axes]
    assert legends == [["Original", *NINE[start : start + 3]] for start in (1, 4, 7)]
    assert len({axes.get_ylim() for axes in figure.axes}) == 1


def test_at_one_depth_each_method_has_a_named_row():
    items = method("none", SCORES) + method("mine", [0.5, 0.6, 0.7])
    (axes,) = method_plots(*split(items))["depth"].axes
    assert [text.get_text() for text in axes.get_yticklabels()] == ["Original", "mine"]
    assert axes.lines[0].get_xydata().round(1).tolist() == [[81.3, 0], [60, 1]]


def test_the_points_are_the_means_and_the_bars_their_intervals():
    items = method("mine", SCORES, depth=2, smoothing=[0.9, 0.8])
    items += method("mine", SCORES, smoothing=[0.4, 0.3, float("nan"), 0.1])
    figures = method_plots(*split(items))
    depth, smoothing = figures["depth"].axes[0], figures["smoothing"].axes[0]
    assert depth.lines[0].get_ydata() == pytest.approx([100 * sum(SCORES) / 3] * 2)
    bar = depth.collections[0].get_segments()[0][:, 1]
    assert bar / 100 == pytest.approx(stats.ttest_1samp(SCORES, 0).confidence_interval())
    assert smoothing.lines[0].get_xydata().round(6).tolist() == [[1, 0.4], [2, 0.3], [4, 0.1]]


@pytest.mark.parametrize("name", [r"$\frac$", "_hidden"])
def test_names_stay_text(name):
    items = method(name, SCORES, smoothing=[0.5], model=name, dataset=name)
    items += method(name, SCORES, depth=8, model=name, dataset=name)
    for figure in method_plots(*split(items)).values():
        assert picture(figure, "pdf").startswith(b"%PDF")
        assert [t.get_text().replace(r"\$", "$") for t in figure.legends[0].get_texts()] == [name]


def test_with_no_results_a_figure_says_so():
    for figure in method_plots([], [plan(protocol="fair", method="a")]).values():
        assert "No finished run" in figure.texts[-1].get_text()
        assert picture(figure, "pdf")


def test_a_panel_names_the_runs_that_its_points_lack():
    items = method("mine", [*SCORES, float("nan")], smoothing=[0.5])
    for figure in method_plots(*split(items)).values():
        assert "mine at depth 4, 1 failed" in figure.axes[0].get_title().replace("\n", " ")
