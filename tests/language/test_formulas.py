"""The algebra of terms, `.`, many candidates, and a formula's life on other tables."""

import numpy as np
import pytest
from running import advice, estimates, last, least_squares, names, notes, random_table

TABLE = random_table("yabcd", 40)
ROWS = np.arange(len(TABLE))


@pytest.mark.parametrize(
    ("side", "terms"),
    [  # The `term.labels` of R 4.2.
        ("a*b", "a b a:b"),
        ("b:a+a", "a b:a"),
        ("(a+b+c)^2", "a b c a:b a:c b:c"),
        ("(a+b+c)^3-a:b", "a b c a:c b:c a:b:c"),
        ("a*b*c-a:b:c", "a b c a:b a:c b:c"),
        ("(a+b)/c", "a b a:b:c"),
        ("a/(b+c)", "a a:b a:c"),
        ("a/b/c", "a a:b a:b:c"),
        ("a*b/c", "a b a:b a:b:c"),
        ("(a+b):(a+c)", "a a:c a:b b:c"),
        ("(a+b)*(c+d)", "a b c d a:c a:d b:c b:d"),
        ("c+a*b-a", "c b a:b"),
        ("a+a+b", "a b"),
        ("a:b:c+d", "d a:b:c"),
        ("(a*b+c)^2", "a b c a:b a:c b:c a:b:c"),
        ("a-b+b", "a b"),
        ("a+b-b", "a"),
        (".^2-d-a:b", "a b c a:c a:d b:c b:d c:d"),
        ("a*.", "a b c d a:b a:c a:d"),
    ],
)
def test_operators_give_the_terms_that_r_gives(side, terms):
    result = last(f"fit y ~ {side}", TABLE)
    columns = [TABLE[term.split(":")].prod(axis=1) for term in terms.split()]
    assert names(result) == ["Intercept", *terms.split()]
    assert estimates(result) == pytest.approx(least_squares(TABLE.y, *columns))


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        *[(side, ["a"]) for side in ("0 + a", "a + 0", "a - 1", "-1 + a", "1 + a + -1")],
        *[(side, ["Intercept", "a"]) for side in ("1 + a", "0 + a + 1", "a - 0", "a + y")],
        ("1", ["Intercept"]),
        ("a + I(a)", ["Intercept", "a", "I(a)"]),
        ("g + flag", ["Intercept", "g[mid]", "g[Top]", "flag[true]"]),
        ("0 + C(k)", ["C(k)[2]", "C(k)[10]"]),
        ("factor(k, ref = 10.0)", ["Intercept", "factor(k, ref = 10.0)[2]"]),
        ("factor(flag, ref = 'TRUE')", ["Intercept", 'factor(flag, ref = "TRUE")[false]']),
    ],
)
def test_intercepts_and_categories_give_their_coefficients(side, expected):
    levels = np.array(["mid", "Top", "low"])[ROWS % 3]
    table = TABLE.assign(g=levels, flag=TABLE.b > 0, k=2 + 8 * (ROWS % 2))
    assert names(last(f"fit y ~ {side}", table)) == expected


def test_the_response_and_arguments_are_arithmetic():
    result = last("fit y - a * b ~ exp(a * b) + I(c - d) + offset(c / 2)", TABLE)
    y, a, b, c, d = TABLE.to_numpy().T
    assert estimates(result) == pytest.approx(
        least_squares(y - a * b - c / 2, np.exp(a * b), c - d)
    )


def test_terms_and_the_response_learn_from_the_rows_used():
    table = TABLE.assign(a=TABLE.a.mask(ROWS < 6), y=TABLE.y.mask(ROWS > 33))
    used = table.dropna()
    assert estimates(last("fit scale(y) ~ scale(a)", table)) == pytest.approx(
        [0, used.y.corr(used.a)]
    )
    filled = table.dropna(subset="y").pipe(lambda t: t.fillna(t.mean()))
    assert estimates(last("fit y ~ impute(., by = mean) - c - d", table)) == pytest.approx(
        least_squares(filled.y, filled.a, filled.b)
    )


@pytest.mark.parametrize(
    ("spec", "kept"),
    [
        ("fit exp(y) ~ .", "a b w"),
        ("fit y ~ . with weights = w, time = b", "a"),
        ("fit y ~ . with group = w", "a b"),
        ("let e = y - a; let f = e * 2; let g = a^2; fit y ~ .", "a b w g"),
        ("let e = y / a; fit e ~ .", "b w"),
        ("let e = diff(y); let f = lag(y); fit y ~ .", "a b w f"),
        ("fit y ~ . where w == 2", "a b"),
        ("data rows(9); let a = normal(0, 1); let y = a + normal(0, 1); fit y ~ .", "a"),
    ],
)
def test_the_dot_is_every_column_that_could_predict(spec, kept):
    table = TABLE[["y", "a", "b"]].assign(
        w=ROWS % 5 + 1, same=7, zero=ROWS, one=ROWS + 1, name=[f"n{row}" for row in ROWS]
    )
    result = last(spec, table)
    assert names(result)[1:] == kept.split()
    assert all(f"`{name}`" in notes(result, "dot") for name in kept.split())


def test_the_dot_skips_folds_and_keeps_what_only_resembles_a_counter():
    table = TABLE[["y"]].assign(fold=ROWS % 4, later=ROWS + 2)
    assert last("compare y ~ . by cv(folds = fold)", table).winner.parameters == 2


@pytest.mark.parametrize("removal", ["- bad - d", "- (d + bad)", "- d..bad"])
def test_an_untidy_column_can_be_taken_from_the_dot(removal, tmp_path):
    TABLE.assign(bad=["oops", *ROWS[1:]]).to_csv(path := tmp_path / "t.csv", index=False)
    assert "oops" in advice("fit y ~ .", path)
    result = last(f"fit y ~ . {removal}", path)
    assert names(result)[1:] == ["a", "b", "c"]
    assert "then removes `d`" in notes(result, "dot")


@pytest.mark.parametrize(
    ("candidates", "labels"),
    [
        ("y ~ poly(a,1..2)", ["poly(a, 1)", "poly(a, 2)"]),
        ("y ~ I(abs(a)**[0.5, 2])", ["I(abs(a)^0.5)", "I(abs(a)^2)"]),
        ("y ~ I(exp(a)^-2..-1)", ["I(exp(a)^-2)", "I(exp(a)^-1)"]),
        ("y ~ I(exp(a)^-(1..2))", ["I(exp(a)^-1)", "I(exp(a)^-2)"]),
        ("y ~ {1, exp(a), a + b}", ["1", "exp(a)", "a + b"]),
        ("y ~ {a, b} + ns(c, 1..2)", [f"{x} + ns(c, {df})" for x in "ab" for df in (1, 2)]),
        ("y ~ {a, b + c}:d", ["a:d", "(b + c):d"]),
        ("y ~ I(k in [1, 2])", ["I(k in [1, 2])"]),
        ("'one': y ~ a vs y ~ b vs y ~ b", ["one", "b", "b (2)"]),
        ("'one': y ~ {a, b}", ["one: a", "one: b"]),
        ("{k, log(k)} ~ {a, b}", ["k ~ a", "k ~ b", "log(k) ~ a", "log(k) ~ b"]),
        (
            "k ~ {a, b} as {gaussian, gamma}",
            [f"{x} as {f}" for x in "ab" for f in ("gaussian", "gamma")],
        ),
    ],
)
def test_choices_multiply_with_the_leftmost_slowest(candidates, labels):
    result = last(f"compare {candidates} by aic", TABLE.assign(k=ROWS % 5 + 1))
    assert [each.label for each in result.candidates] == labels


@pytest.mark.parametrize(
    ("side", "words"),
    [
        ("a^2", "`poly(a, 2)` for a curve, or `I(a^2)`"),
        ("b + exp(a)^0.5", "write `I(exp(a)^0.5)`"),
        ("(a + 1)^2", "`I((a + 1)^2)`"),
        ("1 / a", "`I(1 / a)`"),
        ("2 * a", "`I(…)`"),
        ("log(.)", "several columns"),
        ("a:offset(b)", "cannot be combined"),
        ("factor(a > 0, ref = 'no')", "has no level `no`"),
        ("poly(a, 3..1)", "empty"),
        ("'a'", "backticks"),
    ],
)
def test_what_r_would_misread_is_refused(side, words):
    assert words in advice(f"fit y ~ {side}", TABLE)


NEW = random_table("yabcd", 15, seed=1)


@pytest.mark.parametrize(
    ("lets", "column"),
    [
        ("let v = exp(a)", lambda t: np.exp(t.a)),
        ("let a = exp(a); let v = a", lambda t: np.exp(t.a)),
        ("let A = exp(a); let v = A", lambda t: np.exp(t.a)),
        ("let v = a > median(a)", lambda t: t.a > TABLE.a.median()),
        ("let u = scale(a); let v = abs(u)", lambda t: abs(t.a - TABLE.a.mean())),
    ],
)
def test_lets_are_made_for_new_rows_from_what_the_training_rows_taught(lets, column):
    intercept, slope = least_squares(TABLE.y, column(TABLE))
    expected = (intercept + slope * column(NEW)).to_numpy()
    spec = f'data home = "-"; {lets}; compare y ~ v by test(new)'
    result = last(spec, {"home": TABLE, "new": NEW})
    assert result.predict(NEW[["a"]]).to_numpy() == pytest.approx(expected)
    assert result.winner.scores[0].value == pytest.approx(np.mean((NEW.y - expected) ** 2))


def test_a_test_table_may_have_lets_of_its_own():
    spec = 'data new = "-"; let a = a / 100; data home = "-"; compare y ~ a by test(new)'
    scaled = last(spec, {"home": TABLE, "new": NEW.assign(a=NEW.a * 100)})
    plain = last("compare y ~ a using home by test(new)", {"home": TABLE, "new": NEW})
    assert scaled.winner.scores[0].value == pytest.approx(plain.winner.scores[0].value)


def test_a_scaled_response_is_tested_on_the_scale_of_the_training_rows():
    tables = {"home": TABLE.assign(a=TABLE.a.mask(ROWS < 9)), "new": NEW}
    scaled, plain = (
        last(f"compare {y} ~ a using home by test(new)", tables).winner.scores[0].value
        for y in ("scale(y)", "y")
    )
    assert scaled == pytest.approx(plain / TABLE.y[9:].var())


def test_a_drawn_column_must_be_given_for_new_rows():
    result = last("data rows(20); let x = normal(0, 1); let y = 2 * x + 1; fit y ~ x")
    assert result.predict(NEW.assign(x=3.0)).to_numpy() == pytest.approx(7)
    with pytest.raises(Exception, match="has no column `x`"):
        result.predict(NEW)


def test_a_test_table_needs_the_group_column_only_for_lags():
    tables = {"home": TABLE.assign(g=ROWS % 6), "new": NEW}
    spec = "compare y ~ {} using home by test(new) with group = g"
    intercept, slope = least_squares(TABLE.y, TABLE.a)
    score = last(spec.format("a"), tables).winner.scores[0].value
    assert score == pytest.approx(np.mean((NEW.y - intercept - slope * NEW.a) ** 2))
    assert "has no column `g`" in advice(spec.format("lag(a)"), tables)
