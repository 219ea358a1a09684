import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from report import made_up
from report.made_up import bootstrap, comparison, fit, report, scored
from sklearn import calibration, metrics

import evalspec
from evalspec.presentation.charts import Line, cloud
from evalspec.results.timing import Timing
from evalspec.statements.compare import prediction_figures, score_figures

DAYS = Timing(np.arange(200.0), np.zeros(200, int), np.arange(200), None, True, "day", 7)


def captions(result):
    return " ".join(re.findall("<figcaption>(.*?)</figcaption>", report(result).to_html()))


@pytest.mark.parametrize(
    ("result", "figures"),
    [
        (comparison(), ["against degree", "fitted curves", "The truth against"]),
        (made_up.classification(), ["for each model", "ROC curve", "Calibration"]),
        (made_up.search(), ["against the penalty", "Coefficient paths", "How often each term"]),
        (fit(), ["Coefficients with 95% intervals", "Residuals against", "Q-Q"]),
        (fit(time="day", timing=DAYS), ["Residuals over time"]),
        (bootstrap(), ["bootstrap distribution"]),
    ],
)
def test_each_kind_of_result_has_its_figures(result, figures):
    found = captions(result)
    assert [each for each in figures if each not in found] == []


def test_training_and_test_error_share_a_figure():
    result = comparison(scored("cv", [9.1, 4.0, 4.3], 0.4), scored("train", [9.0, 3.9, 3.8]))
    (figure,) = score_figures.figures(result)
    lines = [layer.label for layer in figure.chart.layers if isinstance(layer, Line)]
    assert lines == ["cv(5)", "train"]


@pytest.mark.parametrize("wild", [[1e4], [1e300], [1e5, 1e9, 1e14, 1e20]])
def test_wild_scores_go_off_the_scale(wild):
    (figure,) = score_figures.figures(comparison(scored("cv", [6.0, 4.0, 4.3, *wild], 0.4)))
    low, high = figure.chart.y.limits
    assert 2 < low < 4 < 6 < high < 10
    assert "off the scale" in figure.caption


def test_a_thinned_cloud_keeps_its_outliers_and_says_so():
    x, y = made_up.points(100_000)
    y[123] = 500
    points, admission = cloud(x, y)
    assert len(points.x) < 1000
    assert 500 in points.y
    assert "100,000 points" in admission


def test_the_largest_results_make_a_small_page():
    values = list(4 + np.random.default_rng(0).exponential(2, 1000))
    many = comparison(scored("cv", values, 0.3), rows=1_000_000)
    assert (
        len(report(many, fit(5000, 1_000_000), made_up.search(5000)).to_html().encode()) < 400_000
    )


def test_roc_and_calibration_match_scikit_learn():
    rng = np.random.default_rng(0)
    chances, weights = rng.uniform(size=400).round(2), rng.uniform(1, 3, 400)
    events = rng.uniform(size=400) < chances
    roc = metrics.roc_curve(events, chances, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose(prediction_figures.roc_curve(events, chances, weights), roc[:2])
    expected = calibration.calibration_curve(events, chances, n_bins=10, strategy="quantile")
    found = prediction_figures.calibration_curve(events, chances, np.ones(400))
    np.testing.assert_allclose(found, expected[::-1])


def test_the_confusion_table_matches_scikit_learn():
    result = made_up.classification(("a", "b", "c"))
    *_, table = prediction_figures.blocks(result)
    held_out = result.predictions()
    expected = metrics.confusion_matrix(held_out.observed, held_out.predicted.argmax(axis=1))
    counts = [[int(cell.text) for cell in column.cells] for column in table.columns[:3]]
    assert counts == expected.T.tolist()


def test_figures_are_the_same_from_any_thread_and_whatever_the_users_settings():
    expected = report(bootstrap()).to_html()
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "red", "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        with ThreadPoolExecutor(4) as pool:
            pages = set(pool.map(lambda _: report(bootstrap()).to_html(), range(4)))
        assert dict.__eq__(matplotlib.rcParams.copy(), before)
    assert pages == {expected}


def test_a_linked_figure_is_a_whole_svg_file():
    files = []
    text = report(bootstrap()).markdown_fragment(lambda svg: files.append(svg) or "my (1).svg")
    assert re.search(r"!\[Histogram of 2,000 replicates.*\]\(my%20%281%29\.svg\)", text)
    assert [ElementTree.fromstring(svg).tag for svg in files] == ["{http://www.w3.org/2000/svg}svg"]


def test_long_labels_that_differ_in_the_middle_stay_apart():
    labels = [f"{'a + ' * 12}{middle}{' + z' * 12}" for middle in ("left", "right", "other")]
    html = report(comparison(labels=labels, show=("figures",))).to_html()
    texts = " ".join(re.findall("<text.*?>(.*?)</text>", html))
    assert [word for word in ("left", "right", "other") if word not in texts] == []


def test_under_time_predictions_are_drawn_in_its_order():
    days = np.random.default_rng(0).permutation(60)
    frame = pd.DataFrame({"day": days, "y": days + np.sin(days) / 4})
    (result,) = evalspec.run("compare y ~ day by cv(3) with time = day", frame).results
    _, forecasts = prediction_figures.blocks(result)
    assert forecasts.chart.layers[0].y.round().tolist() == list(range(30, 60))
