import json
from dataclasses import replace

import pytest
from report import made_up
from report.made_up import bootstrap, comparison, fit, scored, with_candidate

from evalspec.statements.bootstrap.result import Estimate
from evalspec.statements.compare.result import Classified, Corrected, Lead, RareClass, Score
from evalspec.statements.fit.result import Coefficient

PLAIN = comparison()
CV, AIC = PLAIN.measures
MEAN = {"baseline": 9.5, "baseline_words": "predicting the mean"}
TRAIN = scored("train", [9.0, 3.9, 3.8])


def verdict(result):
    (entry,) = json.loads(made_up.report(result).to_json())["results"]
    return {each["code"]: each["message"] for each in entry["verdict"]}


def with_lead(**changes):
    return replace(PLAIN, lead=replace(PLAIN.lead, **changes))


def test_the_verdict_recommends_names_the_contenders_and_gives_the_score():
    score = Score(4.02, 0.4, lower=3.3, upper=4.91)
    result = with_candidate(PLAIN, 1, scores=(score, Score(42.5)))
    assert list(verdict(replace(result, measures=(replace(CV, **MEAN), AIC))).values()) == [
        "Use `poly(x, 2)`: it is the best of 3 models of `y` by 5-fold cross-validation.",
        "`poly(x, 3)` may predict as well (the winner leads it by 0.29 in mean squared error, "
        "p = 0.21); the other is clearly worse.",
        "The winner's mean squared error is 4.02 on 200 held-out rows "
        "(95% interval 3.30 to 4.91), "
        "against 9.50 for predicting the mean.",
    ]


@pytest.mark.parametrize(
    ("code", "result", "words"),
    [
        ("lead-real", replace(with_lead(real=True, p=1e-5), contenders=(1,)), "rest are clearly"),
        ("lead-reversed", with_lead(size=-0.9, p=0.01, measure=1), "clearly ahead of it"),
        ("lead-tied", with_lead(size=1e-15), "ties with"),
        ("lead-untested", with_lead(real=None, se=None, p=None), "not tested"),
        ("few-rows-decide", with_lead(deciding_rows=(19, 31)), "without rows 19 and 31"),
        ("training-score", comparison(TRAIN), "most flexible"),
        ("perfect-fit", with_candidate(PLAIN, 1, perfect=True), "exactly"),
        ("only-candidate", comparison(scored("cv", [4.02], 0.4)), "validation of 4.02 on 200"),
        ("event", made_up.classification(), "The event is `yes`"),
        ("selected", made_up.search(), "3 terms: `x1`, `x2` and `x3`"),
        ("ignores-search", made_up.search(), "AIC ignores the search"),
        ("leak", made_up.search(), "3.10, against the honest 4.02. That figure is invalid"),
        ("score-corrected", replace(PLAIN, corrected=Corrected(4.6, 3.9, 5.5, None)), "is 4.60"),
        (
            "error-rate",
            replace(PLAIN, classified=Classified(0.048, 0.048, "no", RareClass("yes", 12, 0, 0))),
            "4.8% for always answering `no`, and catches 0 of the 12 rows of `yes`",
        ),
    ],
)
def test_each_sentence_appears_only_when_it_is_true(code, result, words):
    said = made_up.report(result).to_markdown()
    assert words in (verdict(result).get(code) or said)
    assert words not in made_up.report(PLAIN).to_markdown()
    assert len(verdict(result)) <= 4


def test_criteria_that_disagree_get_a_clause():
    result = replace(PLAIN, measures=(CV, replace(AIC, best=2)))
    assert verdict(result)["winner"].endswith("though AIC prefers `poly(x, 3)`.")


def test_a_training_score_that_prefers_the_largest_model_is_no_disagreement():
    result = comparison(scored("cv", [9.1, 4.02, 4.31], 0.4), TRAIN)
    assert "though" not in verdict(result)["winner"]


def test_an_untested_lead_names_the_way_to_test_it():
    lead = Lead(0, 0, 2.0, None, None, None)
    result = comparison(scored("aic", [5.0, 3.0]), lead=lead, contenders=(0, 1))
    assert verdict(result)["lead-untested"].endswith("add `cv`.")


def test_a_failed_candidate_shows_why_whatever_parts_are_asked_for():
    result = comparison(scored("cv", [9.1, 4.02, None], 0.4), show=("verdict",), lead=None)
    text = made_up.report(with_candidate(result, 2, failure="it has too few rows")).to_markdown()
    assert "Scores are missing for `poly(x, 3)`: it has too few rows." in text


def test_a_bootstrap_gives_its_estimate_error_and_interval():
    assert verdict(bootstrap()) == {
        "estimate": "`alpha` is 0.576, with a standard error of 0.091; "
        "its 95% interval runs from 0.410 to 0.761."
    }
    assert "no-interval" in verdict(bootstrap(Estimate("max(x)", 9.0, 0.5)))


def test_a_bootstrap_of_selection_names_the_stable_terms():
    shares = [Estimate(name, share, is_share=True) for name, share in [("a", 0.3), ("b", 0.93)]]
    assert verdict(bootstrap(*shares))["selection"].endswith("at least 80% of resamples: `b`.")


def test_a_fit_counts_the_terms_that_matter():
    p = {"Intercept": 0.01, "a": 0.02, "b": 0.3, "c": 0.001, "d": 0.9}
    coefficients = [Coefficient(key, 1.5, 0.3, 1, 2, each) for key, each in p.items()]
    sentences = verdict(fit(coefficients=tuple(coefficients)))
    assert "explains 61.2% of the variance" in sentences["fit"]
    assert sentences["coefficients"].endswith("2 matter beyond noise (p < 0.05): `c` and `a`.")
    assert sentences["coefficient"].startswith("One more unit of `c`")


def test_a_huge_intercept_does_not_turn_a_real_slope_into_rounding_error():
    coefficients = Coefficient("Intercept", 1e14, 0.1), Coefficient("x", 2.0, 0.1, 1.8, 2.2, 0)
    assert "of 2.00" in verdict(fit(coefficients=coefficients))["coefficient"]
