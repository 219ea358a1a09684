"""Each learner against scikit-learn, R or a plain loop, on the same folds."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from learners.test_promises import bound
from numpy.testing import assert_allclose
from running import advice, last, notes
from scipy.stats import norm
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from tables_for_models import autos, scores, simulated

import evalspec
from evalspec.resampling.samples import Sample

TABLE = simulated(n=240)
FROM_R = json.loads(Path(__file__).with_name("generative.json").read_text())
X = TABLE[["x", "z"]].to_numpy()
GAPPY = TABLE[["x", "gappy"]].to_numpy()
INDICATORS = np.column_stack([TABLE.x, pd.get_dummies(TABLE.kind)]).astype(float)
CODES = np.column_stack([TABLE.gappy, TABLE.kind.astype("category").cat.codes])
BOOST = {"max_iter": 8, "max_depth": 2, "min_samples_leaf": 9}


def squared_error(estimator, x, y, weights=None):
    """Folds count by their size, and weights within them."""
    y, errors = TABLE[y].to_numpy(), []
    for fold in range(4):
        out = (TABLE.fold == fold).to_numpy()
        options = {} if weights is None else {"sample_weight": weights[~out] / weights[~out].mean()}
        estimator.fit(x[~out], y[~out], **options)
        is_classifier = hasattr(estimator, "predict_proba")
        found = (
            estimator.predict_proba(x[out])[:, 1] if is_classifier else estimator.predict(x[out])
        )
        errors.append(np.average((y[out] - found) ** 2, weights=weights[out] if options else None))
    return np.mean(errors)


@pytest.mark.parametrize(
    ("formula", "estimator", "x"),
    [
        (
            "y ~ tree(x + kind, 3)",
            DecisionTreeRegressor(max_depth=3, min_samples_leaf=7),
            INDICATORS,
        ),
        ("y ~ tree(x + gappy, 2, leaf = 1)", DecisionTreeRegressor(max_depth=2), GAPPY),
        (
            "y ~ forest(x + gappy, 5, tries = 1)",
            RandomForestRegressor(5, min_samples_leaf=5, max_features=1, random_state=0),
            GAPPY,
        ),
        (
            "event ~ forest(x + z, 5, leaf = 40)",
            RandomForestClassifier(5, min_samples_leaf=40, max_features=2, random_state=0),
            X,
        ),
        (
            "y ~ boost(gappy + kind, 8, depth = 2, leaf = 9, rate = 0.3)",
            HistGradientBoostingRegressor(**BOOST, learning_rate=0.3, categorical_features=[1]),
            CODES,
        ),
        (
            "event ~ boost(x + z, 8, depth = 2, leaf = 9)",
            HistGradientBoostingClassifier(**BOOST),
            X,
        ),
        (
            "count ~ boost(x + z, 8, depth = 2, leaf = 9) as poisson",
            HistGradientBoostingRegressor("poisson", **BOOST),
            X,
        ),
        (
            "y ~ knn(x + kind, 7)",
            make_pipeline(StandardScaler(), KNeighborsRegressor(7)),
            INDICATORS,
        ),
    ],
)
def test_it_is_scikit_learns(formula, estimator, x):
    found = scores(f"compare {formula} by cv(folds = fold, metric = mse)", TABLE)

    assert_allclose(found, squared_error(estimator, x, formula.split()[0]))


@pytest.mark.parametrize("scale", [1, 1000])
def test_weights_are_used_whatever_their_scale(scale):
    spec = "compare y ~ boost(x + z, 8, depth = 2, leaf = 9) by cv(folds = fold) with weights = w"
    expected = squared_error(HistGradientBoostingRegressor(**BOOST), X, "y", TABLE.w.to_numpy())

    assert_allclose(scores(spec, TABLE.assign(w=TABLE.w * scale)), expected, rtol=1e-6)


@pytest.mark.parametrize("formula", FROM_R)
def test_it_is_rs(formula):
    table = autos().assign(fold=lambda table: (table.index + 1) % 3)
    metric = "mse" if formula.startswith("price") else "brier"

    found = scores(f"compare {formula} by cv(folds = fold, metric = {metric})", table)

    assert_allclose(found, FROM_R[formula], rtol=1e-7)


def test_naive_bayes_multiplies_densities_and_skips_what_is_missing():
    joint = [
        len(own)
        * np.nan_to_num(norm.pdf(TABLE.gappy, own.gappy.mean(), own.gappy.std()), nan=1)
        * TABLE.kind.map(own.kind.value_counts(normalize=True))
        for _, own in TABLE.groupby("label")
    ]

    found = last("fit label ~ naive_bayes(gappy + kind)", TABLE).predict(TABLE)

    assert_allclose(found, (joint / np.sum(joint, axis=0)).T)


def test_a_tree_is_pruned_unless_its_depth_is_given():
    table = simulated(n=2000).assign(y=lambda table: 3 * (table.x > 0) + table.z)
    pruned, deep = (last(f"fit y ~ tree(x{depth})", table).model for depth in ("", ", 4"))

    assert (pruned.get_n_leaves(), deep.get_depth()) == (2, 4)


def test_a_trees_rules_select_its_leaves():
    report = evalspec.run("fit y ~ tree(x + z, 2)", TABLE)

    leaves = json.loads(report.to_json())["results"][0]["leaves"]

    assert len(leaves) == 4
    for leaf in leaves:
        rows = TABLE.query(leaf["rule"].replace("≤", "<="))
        assert (leaf["rows"], leaf["mean"]) == (len(rows), pytest.approx(rows.y.mean()))


def test_all_the_components_give_least_squares():
    report = evalspec.run("fit y ~ pcr(x + z + kind, 4); fit y ~ x + z + kind", TABLE)

    components, plain = json.loads(report.to_json())["results"]

    assert_allclose(
        *(
            [row["estimate"] for row in rows]
            for rows in (components["slopes"], plain["coefficients"])
        )
    )


@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("pcr", make_pipeline(StandardScaler(), PCA(2), LinearRegression())),
        ("pls", PLSRegression(2)),
    ],
)
def test_the_components_of_long_folds_are_those_of_all_their_rows(name, estimator):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12_000, 3)) @ rng.normal(size=(3, 3)) + [0, 1e6, 0]
    y, fold = x[:, 0] - x[:, 2] + rng.normal(size=len(x)), np.arange(len(x)) % 2
    x = np.c_[x, np.where(fold, 0.1, rng.normal(size=len(x)))]  # Constant in one training set.
    table = pd.DataFrame(x, columns=list("abcd")).assign(y=y, fold=fold)

    report = evalspec.run(f"compare y ~ {name}(a + b + c + d, 2) by cv(folds = fold)", data=table)

    errors = [
        y[test] - estimator.fit(x[~test][:, :width], y[~test]).predict(x[test][:, :width])
        for test, width in ((fold == 0, 3), (fold == 1, 4))
    ]
    assert report.results[0].winner.scores[0].value == pytest.approx(np.mean(np.square(errors)))


def test_pls_components_past_the_rank_of_the_columns_give_least_squares():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 300))
    table = pd.DataFrame({"x": x, "z": z, "y": x + noise, "rare": 2.5 * (np.arange(300) == 7)})

    for terms in ("x + z + rare", "x + z + I(2 * x - z)"):
        found = last(f"compare y ~ {{pls({terms}, 3), {terms}}} by cv(3)", table)

        own, plain = (each.scores[0].value for each in found.candidates)
        assert own == pytest.approx(plain)


def test_no_vote_gives_a_class_no_chance():
    found = last("fit event ~ knn(x, 1)", TABLE).predict(TABLE)

    assert_allclose(np.unique(found), [1 / 481, 480 / 481])


def test_rows_with_gaps_are_kept_only_if_every_rival_can_use_them():
    alone = last("compare y ~ {tree(gappy + x), x} by cv(3)", TABLE)
    beside = last("compare y ~ {tree(gappy + x), gappy} by cv(3)", TABLE)

    assert (alone.rows_used, beside.rows_used) == (240, TABLE.gappy.count())
    assert f"Kept {TABLE.gappy.isna().sum()} rows" in notes(alone, "rows-with-gaps")


@pytest.mark.parametrize(
    "learner", ["tree(%s)", "forest(%s, 3)", "boost(%s, 3)", "naive_bayes(%s)"]
)
def test_gaps_and_new_levels_are_predicted(learner):
    table = TABLE.assign(kind=TABLE.kind.mask(TABLE.z > 1), empty=np.nan)
    new = pd.DataFrame({"gappy": [np.nan, 1], "kind": ["new", None], "x": [0, np.nan]})

    result = last(f"fit event ~ {learner % 'gappy + kind + impute(x) + empty'}", table)

    assert result.rows_used == 240
    assert result.predict(new.assign(empty=1.0)).between(0, 1).all()


@pytest.mark.parametrize("common", "ab")
def test_a_new_level_goes_with_the_commoner_of_two(common):
    table = pd.DataFrame({"kind": ["a", "b"] * 10 + [common] * 20})
    result = last("fit y ~ tree(kind)", table.assign(y=np.where(table.kind == common, 5, 2)))

    with pytest.warns(UserWarning, match="level"):
        assert result.predict(pd.DataFrame({"kind": ["new"]}))[0] == 5


def test_a_value_that_cannot_be_computed_is_not_a_gap():
    assert "not a finite number" in advice("fit y ~ tree(log(x))", TABLE)


def test_boost_takes_more_levels_than_its_histograms_hold():
    table = simulated(n=900).assign(kind=lambda table: pd.Categorical(table.index % 300))

    assert last("fit y ~ boost(x + kind, 2)", table).predict(table).notna().all()


def test_shares_are_their_trials():
    table = TABLE.assign(won=TABLE["count"].clip(upper=5), lost=TABLE.w)
    totals = table.groupby("kind")[["won", "lost"]].sum()

    found = last("fit cbind(won, lost) ~ tree(kind, 2)", table).predict(table)

    assert_allclose(found, table.kind.map(totals.won / totals.sum(axis=1)))


def test_boosting_does_not_stop_late_for_the_copies_of_a_row():
    """On noise, only a row that is both trained on and tested repays more trees."""
    _, learner, everything = bound("w ~ boost(x + z, leaf = 1, depth = 6, rate = 0.3)")

    assert learner.fit(Sample(everything.rows, 4 * everything.counts)).estimator.n_iter_ < 6


def test_boosting_stops_by_new_groups():
    rng, g = np.random.default_rng(0), np.arange(400) % 40
    table = pd.DataFrame({"g": g, "x": rng.normal(size=40)[g], "y": rng.normal(size=40)[g]})
    table = table.assign(y=table.y + rng.normal(0, 0.1, 400))

    by_rows, by_groups = (
        last(f"fit y ~ boost(x, leaf = 5, rate = 0.3) {clause}", table).model.n_iter_
        for clause in ("", "with group = g")
    )

    assert by_groups < 6 < by_rows


def test_choose_tunes_a_setting_and_fit_says_which():
    report = evalspec.run("fit y ~ choose(knn(x + z, [1, 15, 170]), by = cv(4))", TABLE)

    assert json.loads(report.to_json())["results"][0]["settings"] == [{"name": "k", "value": "15"}]


def test_threads_leave_the_warning_filters_as_they_were():
    spec = "compare y ~ {forest(x + z, 40), boost(x + z, 5), knn(x + z)} by cv(8)"
    expected = evalspec.run(spec, TABLE, jobs=1).to_json()
    before = list(warnings.filters)

    assert evalspec.run(spec, TABLE, jobs=2).to_json() == expected
    assert warnings.filters == before


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("fit y ~ knn(x) with weights = w", "cannot use `weights`"),
        ("fit y ~ lda(x)", "cannot predict numbers"),
        ("fit event ~ pls(x + z, 1)", "cannot predict two classes"),
        ("fit count ~ pcr(x + z, 1) as poisson", "cannot fit the family `poisson`"),
        ("fit y ~ pcr(x + z, 3)", "too many for 2 columns"),
        ("fit y ~ knn(x, 500)", "need as many training rows"),
        ("fit y ~ boost(x, rate = 2)", "at most 1"),
        ("fit event ~ qda(x + I(2 * x))", "collinear"),
        ("bootstrap coef from y ~ boost(x)", "needs a model's coefficients"),
    ],
)
def test_refusals(spec, words):
    assert words in advice(spec, TABLE)


def test_a_kind_of_standard_error_is_refused_where_there_are_no_coefficients():
    spec = "data rows(40); let x = normal(0, 1); let y = normal(0, 1)"

    assert "the decision tree has none" in advice(f"{spec}; fit y ~ tree(x) with se = hc3", None)
