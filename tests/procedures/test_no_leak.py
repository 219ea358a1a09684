"""Whatever is done to held-out rows, nothing that was learned without them changes."""

import numpy as np
import pytest
from procedures.sample import SAMPLE, result, scores

PROCEDURES = [
    "top({}, 2)",
    "forward({})",
    "forward({}, 2)",
    "backward({})",
    "backward({}, 2)",
    "stepwise({}, by = bic)",
    "best_subset({})",
    "best_subset({}, 2)",
    "ridge({}, 0.3)",
    "lasso({}, 0.05)",
    "enet({}, 0.05)",
    "ridge({})",
    "lasso({}, rule = one_se)",
    "enet({})",
]
NESTINGS = [
    "{}",
    "choose({{{}, x5}}, by = cv(2))",
    "choose({{choose({{{}, 1}}, by = aic), x6}}, by = holdout(0.3))",
]
FIXED = "x1 + x2 + x3 + g + x1:x3"
LEARNED = "ns(x1, 2) + poly(x2, 2) + scale(x3) * g + impute(patchy) + I(x4 > median(x4))"
MODELS = [
    ("y ~ x8 + {}", FIXED, "gaussian"),
    ("y ~ x8 + {}", "poly(x1, 2) + scale(x2) + x3 + g", "gaussian with weights = w"),
    ("y ~ {}", LEARNED, "gaussian"),
    ("won ~ {}", FIXED, "binomial"),
    ("visits ~ offset(log(days)) + {}", FIXED, "poisson"),
]
CANDIDATES = [
    nesting.format(procedure.format(terms))
    for nesting in NESTINGS
    for procedure in PROCEDURES
    for terms in ("TERMS", "top(TERMS, 3)")
]

TABLE = SAMPLE.assign(patchy=SAMPLE.x5.where(SAMPLE.index % 7 > 0), fold=SAMPLE.fold.clip(upper=2))
HELD_OUT = TABLE.index[TABLE.fold == 1]
WITNESSES = HELD_OUT[:10]


def tampered(rng, scale):
    """Every held-out response is new, and so are the predictors of all but the witnesses."""
    table, others = TABLE.copy(), HELD_OUT[len(WITNESSES) :]
    table.loc[HELD_OUT, "y"] = scale * rng.normal(size=len(HELD_OUT))
    table.loc[HELD_OUT, "won"] = 1 - table.won
    table.loc[HELD_OUT, "visits"] = rng.poisson(5, len(HELD_OUT))
    for column in ("x1", "x2", "x3", "x4", "x5", "x6", "x8", "patchy"):
        table.loc[others, column] = scale * rng.normal(1, 1, len(others))
    table.loc[others, "w"] = rng.uniform(0.5, 5, len(others))
    table.loc[others, "g"] = rng.choice(["a", "b"] if scale == 1 else ["A", "d"], len(others))
    return table


def witnessed(spec, table):
    lines = result(spec, table).held_out.query("fold == 1")
    return lines.groupby("candidate").head(len(WITNESSES)).predicted.to_numpy()


def check(model, candidates, seed, scale=1):
    formula, terms, clauses = model
    written = ", ".join(candidates).replace("TERMS", terms)
    spec = f"compare {formula.format(f'{{{written}}}')} by cv(folds = fold) as {clauses}"

    before = witnessed(spec, TABLE)
    after = witnessed(spec, tampered(np.random.default_rng(seed), scale))

    assert len(before) == len(candidates) * len(WITNESSES)
    assert after == pytest.approx(before, rel=1e-7)


def test_no_procedure_or_nesting_learns_from_held_out_rows():
    check(MODELS[0], CANDIDATES, seed=0)


@pytest.mark.parametrize("model", MODELS[1:], ids=lambda model: f"{model[1]} as {model[2]}")
def test_nor_with_learned_terms_weights_or_other_families(model):
    # Each procedure once, bare or screened in turn, and one of them inside a choice.
    bare = CANDIDATES[: 2 * len(PROCEDURES)]
    check(model, [*bare[0::4], *bare[3::4], CANDIDATES[len(bare) + 3]], seed=1)


def test_nor_through_rounding_when_held_out_rows_are_enormous():
    check(MODELS[0], CANDIDATES[: 2 * len(PROCEDURES) : 2], seed=2, scale=1e9)


def test_the_leak_is_shown_only_as_the_invalid_figure():
    spec = """data rows(100); let x[1..200] = normal(0, 1); let y = bernoulli(0.5)
        compare y ~ {top(., 8), forward(., 5), ridge(top(., 20), 0.1), choose(top(., 7..8))}
        by cv(5, metric = accuracy) with show_leak = true"""
    found = result(spec, None)

    assert np.mean(scores(found)) < 0.6
    assert min(each.scores[0].leaked for each in found.candidates) > 0.65
