"""Another tool's name is never answered with a word that only looks like it."""

import re

import numpy as np
import pandas as pd
import pytest
from running import random_table, refusal

from evalspec.errors import EvalspecError, SourceText, slip_for
from evalspec.session import Session
from evalspec.syntax import foreign, parse
from evalspec.vocabulary import words

_RANDOM = np.random.default_rng(0)
TABLE = random_table("yxz", rows=72).assign(
    w=_RANDOM.uniform(1, 2, 72),
    p=_RANDOM.uniform(0.1, 0.9, 72),
    g=list("abcdef") * 12,
    t=np.arange(72),
    date=pd.date_range("2020-01-01", periods=72, freq="MS"),
    time=_RANDOM.exponential(size=72),
    event=_RANDOM.integers(2, size=72),
    grade=_RANDOM.integers(4, size=72),
    **{name: _RANDOM.poisson(2, 72) for name in ("visits", "successes", "failures")},
)
TABLE["successes"] += 1
# The places in a spec where a hint's spelling may be meant to stand.
PLACES = [
    "@",
    "fit @",
    "fit y ~ @",
    "fit y ~ @ with time = t, period = 12",
    "let v = @; fit y ~ x",
    "let v = @; fit y ~ x with time = t",
    "fit y ~ x using table; @",
    "compare y ~ poly(x, @)",
    *(f"compare {y} ~ x {clause}" for y in ("y", "event") for clause in ("@", "by @")),
    *(f"fit {y} ~ x as @" for y in ("w", "event", "visits", "grade")),
    *(f"compare {y} ~ x by cv(metric = @)" for y in ("w", "event", "Surv(time, event)")),
    "compare y ~ x by cv(metric = @) with time = t",
    "compare y ~ x as quantile(0.5) by cv(metric = @)",
    "fit y ~ x @",
    "fit y ~ x with se = @",
    "fit y ~ lasso(x + z, rule = @)",
    "bootstrap coef from y ~ x by @",
    "bootstrap mean from y by @ with time = t",
    "bootstrap mean from y with ci = @",
]
# Words of the sentence, and what needs a file.
NOT_SPELLINGS = {
    *(
        "fit",
        "compare",
        "data",
        "cv",
        "holdout",
        "weights",
        "--jobs",
        "reps",
        "repeats",
        "bootstrap",
    ),
    *("alpha", "penalty", "mix", "level"),
    *('with numbers = ["x"]', "with header = 3"),
}
TABLES = [
    *(foreign.FUNCTIONS, foreign.MODELS, foreign.STEPS, foreign.ADVICE),
    *foreign.BY_PLACE.values(),
]
HINTS = " ".join(hint for table in TABLES for hint in table.values())
OFFERED = [
    each for each in dict.fromkeys(re.findall("`(.+?)`", HINTS)) if each not in NOT_SPELLINGS
]


def plans(spec):
    try:
        with Session({"table": TABLE}, jobs=1) as session:
            session.check(parse(SourceText(spec.replace("NAME", "table"))))
    except EvalspecError:
        return False
    return True


def test_each_spelling_that_a_hint_offers_plans():
    failing, places = [], PLACES.copy()
    for spelling in OFFERED:
        if place := next((each for each in places if plans(each.replace("@", spelling))), None):
            places.sort(key=place.__ne__)  # The next spelling is likely to be of the same kind.
        else:
            failing.append(spelling)

    assert len(OFFERED) > 150 and failing == []


def test_no_hint_is_for_a_word_that_the_language_has_in_that_place():
    callable_words = {*words()["functions"], *words()["terms"], *words()["procedures"]}

    assert not callable_words & {*foreign.FUNCTIONS, *foreign.MODELS, *foreign.STEPS}
    for place, kind in [("family", "families"), ("criterion", "criteria"), ("metric", "metrics")]:
        assert not set(words()[kind]) & set(foreign.BY_PLACE[place])


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("fit y ~ rcs(x, 4)", "not supported; the nearest is `ns(x, 3)`"),
        ("fit y ~ rms::rcs(x, 4)", "package's name"),
        ("fit y ~ sinh(x)", "exp(-x)"),
        ("compare y ~ dredge(x + z)", "subsets(x + z)"),
        ("compare event ~ x by cv(metric = pr_auc)", "the nearest is `average_precision`"),
        ("compare event ~ x by roc_auc", "`cv(metric = …)`: write `auc`"),
        ("compare event ~ x by auc", "`cv(metric = auc)`"),
        ("compare y ~ x by waic", "not supported"),
        ("compare y ~ x by cv(metric = aic)", "it is a criterion"),
        ("bootstrap kappa(event, p)", "not supported"),
        ("fit event ~ x as quasibinomial", "not supported; the nearest is `binomial`"),
        ("fit y ~ x as lasso", "`y ~ lasso(…)`"),
        ("fit event ~ x as binomial(loglog)", "not supported"),
        ("fit y ~ arfima(x)", "not supported"),
        ("predict(m, newdata = d)", "`predict using NAME`"),
        ("m = smf.mixedlm('y ~ x', d)", "(1 | g)"),
        ("fit y ~ x as lmer", "(1 | g)"),
        ("fit y ~ x with se = HC2", "not supported"),
        ("fit y ~ x with se = HC3", "did you mean `hc3`"),
        ("compare event ~ x with class_weight = balanced", "not supported"),
        ("compare y ~ forest(x + z, n_estimators = 9)", "write `trees`"),
        ("compare y ~ x by holdout(12) with time = t", "for the last 12 times, write `last = 12`"),
        ("compare y ~ x by holdout(18)", "for 18 of the 72 rows, write `0.25`"),
        ("fit y ~ x | g", "absorb("),
        ("m <- lme4::lmer(y ~ x + (1 | g), data = d)", "`fit y ~ x + (1 | g)`"),
        ("fit coxph(Surv(time, event) ~ x)", "`fit Surv(time, event) ~ x`"),
        ("randomForest(y ~ x)", "forest("),
        ("anova(a, b)", " vs "),
        ("fit Surv(time, event) ~ x & z", "write `and`"),
    ],
)
def test_the_hint_keeps_the_meaning(spec, hint):
    assert hint in refusal(spec, TABLE).hint


def test_only_a_slip_gets_a_near_spelling():
    ours = [word for kind in words().values() for word in kind] + ["hc3", "sales_2020"]
    slips = {"lgo": "log", "poison": "poisson", "Binomal": "binomial", "bootstap": "bootstrap"}
    others = ["rcs", "dredge", "pr_auc", "quasibinomial", "waic", "acos", "hc2", "sales_2021"]

    assert {typed: slip_for(typed, ours) for typed in slips} == slips
    assert [slip_for(typed, ours) for typed in others] == [None] * len(others)
