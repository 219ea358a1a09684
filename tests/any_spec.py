"""Hypothesis strategies for specs over one small, awkward table."""

import json
import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import evalspec


def awkward_table(n, seed):
    rng = np.random.default_rng(seed)
    x, rows = rng.normal(size=n), np.arange(n)
    return pd.DataFrame(
        {
            "y": 5 + x + rng.uniform(size=n),
            "x": x,
            "z": rng.uniform(1, 9, n),
            "twice": 2 * x,
            "gappy": np.where(rows % 5 == 1, np.nan, rng.normal(size=n)),
            "far": 1e14 + rows % 7,
            "same": 3.0,
            "k": rng.poisson(2, n),
            "won": (x + rng.normal(size=n) > 0) * 1,
            "split": x > 0,
            "arm": np.array(["a", "<b>|$", "c"])[rows % 3],
            "rare": np.where(rows == 2, "lone", np.where(rows % 2, "u", "v")),
            "site": rows // 4,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rows // 2 * 9, "D"),
            "row id": rows + 1,
        }
    )


TABLES = {"main": awkward_table(28, 0), "other": awkward_table(9, 1)}

# Each rule lists its forms, with <rule> for a part. Those after `||` are likely mistakes, and
# are drawn seldom, so that most specs get past the planner.
RULES = {
    "spec": "<table> <before> <analysis> <after> | <table> <analysis> | <table> <analysis> <after>",
    "table": 'data main = "-" | data main = "-" with <structure> | data main = "-" where <test>'
    " || data rows(<whole>) let x[1..2] = <draw> let x = x1 let y = x + <draw> let z = 1 | #\n",
    "before": "let z = <number> | let x = <number> + <draw> | let arm = <category> | seed <whole>"
    " | let v[1..3] = <draw> | let y = <number> | statistic own(a) = mean(a) / <statistic>"
    " | title '<t>' | <before>; <before> || let won = <test> | let day = <any> | let site = <any>",
    "after": "expect <claim> | section '*' note '_' | ; || <analysis>",
    "analysis": "fit <model> <clause> | compare <models> <clause>"
    " | compare <models> by <criteria> <clause> | compare <models> by <criteria>"
    " | compare 'one': y ~ <side> vs y ~ <sides> by <criteria> <clause>"
    " | bootstrap <subject> <scheme> with reps = 40 <bootstrap option>",
    "model": "<response> ~ <side> | <outcome> | y ~ <side>",
    "outcome": "k ~ <side> as <counts> | won ~ <side> as binomial(<link>) | z ~ <side> as gamma",
    "models": "<response> ~ <sides> | y ~ <sides> | {y, <monotone>} ~ <side> | <outcome>"
    " | k ~ <sides> as {<counts>, <family>}",
    "response": "y | k | won | split | arm | log(z) | gappy | twice | far"
    " || <number> | (<test>) | <any> | rare | same | factor(site) | day | poly(y, 2)",
    "monotone": "log(y) | sqrt(y) | 1 / y | exp(-y) | y^2 | 2 - y || log(y - 5) | y * 0 | <number>",
    "sides": "{<side>, <side>} | poly(<column>, 1..3) + <term> | <term> + {1, <term>, <terms>}"
    " | lasso(<terms> + z, [0, 0.1, 9]) | best_subset(x + z + <term>, 1..2) | <side>",
    "side": "<terms> | <terms> | <procedure> | <term> + <procedure> | <terms> + offset(<number>)"
    " | 0 + <terms> | 1 | <procedure> - 1 | <learner> || 0 | <any> | x + <learner>",
    "learner": "forest(<terms>, 3) | given(<number>)",
    "terms": "<term> | <term> + <term> | <term> + <terms> | <term> * <term> | <term>:<term>"
    " | <category> / <term> | (<term> + <term> + x)^2 | x..gappy | impute(<terms>) - <column>"
    " || . | . - <term> | <term> + <any>",
    "term": "<column> | <column> | <category> | I(<number>) | poly(<number>, <whole>)"
    " | poly(<column>, 2, raw = true) | ns(<column>, <whole>) | bs(<column>, 4) | scale(<column>)"
    " | factor(<column>) | factor(arm, ref = 'c') | impute(gappy) | lag(<column>) | day",
    "procedure": "top(<pool>, 1) | <search>(<pool>) | <search>(<pool>, by = bic)"
    " | forward(<pool>, <whole>) | backward(top(<pool>, 2), 1) | <shrink>(<pool>, <share>)"
    " | choose(<sides>, by = <criterion>) | ridge(<pool>, 0)"
    " || <shrink>(<pool>) | lasso(<pool>, rule = one_se) | choose(<sides>) | top(<any>, <any>)",
    "pool": "x + z + <term> | k + <terms>",
    "search": "forward | backward | stepwise | best_subset",
    "shrink": "ridge | lasso | enet",
    "column": "x | z | x | z | twice | gappy | far | same | k | won | site | row_id || y | <any>",
    "category": "arm | rare | split | (<test>) | ifelse(<test>, 'p', arm) | lag(arm)",
    "number": "<column> | <column> | <column> <sign> <constant> | (<number>) <sign> <column>"
    " | <function>(<column>) | <column> - <statistic> | ifelse(<test>, <column>, NA)"
    " | diff(<column>) | lag(<column>, <whole>) | month(day) | round(<column>, <whole>)"
    " | scale(<column>) | impute(gappy) | -<column> || <any>",
    "sign": "+ | - | * | / | ^",
    "function": "log | exp | sqrt | abs | log1p | round | log10",
    "constant": "2 | 0.5 | 0 | -1 | 3 || 1e300 | 1e-300",
    "whole": "1 | 2 | 3 | 2 | 5 || 0 | 27 | 28 | 1e9 | 1.5 | -1 | <any>",
    "share": "0.2 | 0.5 | 0.05 | 0.9 || 0 | 1 | 1e-300 | 0.999999 | 1e300 | <any>",
    "test": "<number> > <constant> | x < 1 | arm != 'a' | not split | k in [1, 2, 3] | won"
    " | <test> or <test> | is_missing(gappy) | day < '2024-03-01' | z > median(z)"
    " || <test> and <test> | <any> == <any> | row_id < <whole>",
    "draw": "normal(0, 1) | uniform(0, z) | bernoulli(<share>) | poisson(<whole>)"
    " || normal(<number>, <statistic>)",
    "statistic": "<summary>(<column>) | <summary>(<column> where <test>) | cor(<column>, x)"
    " | quantile(<column>, <share>) | mean(<number>) | alpha(x, <column>) || own(x) | <any>",
    "summary": "mean | median | sd | var | min | max | sum | count",
    "subject": "<statistic> | <statistic> <sign> <statistic>, <statistic> | <summary> from <column>"
    " | mean, sd from x..gappy | alpha, cov from <column>, z | coef from <model>"
    " | coef, r2 from <model> | selection, coef from <response> ~ <procedure>",
    "scheme": "| | | | | | by rows | by strata(<category>) | by <blocks> | by <blocks>(<whole>)"
    " | by residuals | by wild || by <any> | where <test>",
    "blocks": "blocks | circular | stationary",
    "bootstrap option": "| | , ci = <interval> | , level = <share> | , <structure>",
    "interval": "bca | percentile | basic | normal | studentized",
    "criteria": "<criterion> | <criterion> | <criterion>, <criterion>",
    "criterion": "aic | bic | aicc | cp | adj_r2 | train | loo | cv(3) | cv(4, <cv option>)"
    " | holdout(<share>) | holdout(0.3, repeats = 2) | test(other) | boot632(8) | optimism(8)"
    " | cv(3, metric = <metric>) | train(metric = [<metric>, <metric>]) || aic(sigma2 = <share>)"
    " | cv(<whole>)"
    " | loo(metric = <metric>) | test(other, metric = <metric>) | cv(folds = <category>) | <any>",
    "cv option": "repeats = 2 | shuffle = false || gap = <whole>",
    "metric": "mse | rmse | mae | r2 | deviance || error | accuracy | logloss | brier | auc",
    "clause": "| | | where <test> | with <structure> | with show = [table, methods]"
    " || as <family> | using other | with show_leak = true | with level = <share>",
    "structure": "group = site | time = day | weights = z | weights = k | group = arm"
    " | time = row_id | time = day, group = arm | group = site, weights = z"
    " || group = <any> | time = <any> | weights = <number>",
    "family": "gaussian | poisson | negbin | gamma | binomial | multinomial || <any>",
    "counts": "poisson | negbin",
    "link": "logit | probit | cloglog",
    "claim": "rows_used > 3 | not (<value> < 1) | <value> ~= 1.50 | rows / <constant> in [1, 2]"
    " || best == 'x' | selected('x') | <any> | <value> == <any>",
    "value": "rows | rows_used || aic | parameters | se('x') | estimate | cv | cv('x') | lower"
    " | best(bic)",
    "any": "<column> | <category> | day | true | 'a' | . | 1..2 | [] | [1, x] | {x, 1} | x:z"
    " | x..z | <draw> | <statistic> | nothing | mean() | f(x = 1) | -1 | (x ~= 1) | NA | <term>",
}
SCRAPS = [
    *"()[]{}~+-*/^:,;=.<>'\"`#$%&|!\\ \n\r\t\0“−é😀\u202e\ud800",
    *["..", "1e999", "9" * 30, "by", "with", "from", "where", "vs", "as", "not", "in", "data"],
]


def expand(rule, rng, depth=0):
    usual, _, odd = RULES[rule].partition("||")
    forms = re.split(r"(?:^| )\|(?= |$)", (odd if odd and rng.random() > 0.97 else usual).strip())
    form = forms[0] if depth > 9 else rng.choice(forms)

    def fill(part):
        return expand(part[1], rng, depth + 1) if part[1] in RULES else part[0]

    return re.sub(r"<([a-z ]+)>", fill, form.strip(" "))


def damage(spec, rng):
    pieces = re.findall(r"\w+|\W", spec)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(pieces) + 1)
        new = rng.choice([[], [rng.choice(SCRAPS)], [rng.choice(pieces or SCRAPS)]])
        pieces[place : place + rng.choice([0, 1, 1, 3, len(pieces)])] = new
    return "".join(pieces)


def damaged_specs():
    return st.randoms(use_true_random=True).map(lambda rng: damage(expand("spec", rng), rng))


def outcome(spec):
    """The report's text, or the error's. Anything else, a warning included, is raised."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            report = evalspec.run(spec, TABLES, jobs=1)
        except evalspec.EvalspecError as error:
            assert error.span is not None, f"this has no place: {error}"
            return f"refused: {error}"
        json.loads(report.to_json(), parse_constant=int)  # NaN is not JSON.
        report.to_markdown()
        if len(spec) % 16 == 0:  # Figures take most of the time.
            report.to_html()
        for result in report.results:
            with suppress(evalspec.EvalspecError):
                assert len(result.predict(TABLES["other"])) == len(TABLES["other"])
        return f"reported: {report.to_text()} {[result.table for result in report.results]}"
