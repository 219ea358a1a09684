"""Statements, names, tables and seeds."""

import pandas as pd
import pytest
from running import advice, estimates, last, least_squares, names, notes, random_table, refusal

import evalspec

TABLE = random_table(["y", "x", "z"])
LINE = pytest.approx(least_squares(TABLE.y, TABLE.x))


@pytest.mark.parametrize(
    "spec",
    [
        "fit\n  y\n~\n\n x",
        ";; fit y~x;",
        "title 'a # b' seed 1 fit y ~ x # and a comment: fit y ~ z",
        "# Old line ends\rfit y ~ x\r",
        "\ufefffit\ty\u00a0~\u200b x\r\n",
        "fit y ~ x as gaussian where TRUE == true with level = 0.9",
        "fit y ~ x with level = .9 where 1e0 == 1. as gaussian",
    ],
)
def test_layout_and_the_order_of_clauses_are_free(spec):
    assert estimates(last(spec, TABLE)) == LINE


def test_strings_take_either_quote_have_no_escapes_and_span_lines():
    findings = evalspec.run("""title 'a "b" \\n' section "it's" note "one\r\ntwo\"""").findings
    assert findings.title == 'a "b" \\n'
    assert [item.text for item in findings.items] == ["it's", "one\ntwo"]


WORDS = """data by seed title note section let fit compare expect statistic bootstrap from with
where as using vs in and or fitted notes not_yet by.hand Sepal.Length _x größe कीमत 价格 log cv"""


@pytest.mark.parametrize("word", WORDS.split())
def test_a_keyword_or_a_word_of_any_script_names_a_column(word):
    table = TABLE.rename(columns={"x": word})
    fit, _, bootstrap = evalspec.run(
        f"fit y ~ {word} where {word} > -9 compare {word} ~ y by aic "
        f"bootstrap mean from {word} with reps = 20",
        table,
    ).results
    assert estimates(fit) == LINE
    assert bootstrap.estimates[0].estimate == pytest.approx(TABLE.x.mean())


@pytest.mark.parametrize("column", ["city-mpg", "City MPG", "cityMpg", "city.mpg"])
def test_a_name_matches_loosely_and_the_report_says_so_once(column):
    result = last("let a = CITYMPG; fit y ~ city_mpg", TABLE.rename(columns={"x": column}))
    assert estimates(result) == LINE
    assert [note.code for note in result.notes].count("names-matched") == 1
    assert f"`city_mpg` is the column `{column}`" in notes(result, "names-matched")


def test_an_exact_name_wins_and_two_loose_matches_are_an_error():
    table = TABLE.rename(columns={"x": "a b", "z": "A-B"})
    assert estimates(last("fit y ~ `a b`", table)) == LINE
    assert "`a b` and `A-B`" in advice("fit y ~ a_b", table)


def test_a_range_of_names_follows_the_table():
    table = random_table(["y", "x1", "other", "x3", "x2"])
    assert names(last("fit y ~ x1..x3", table)) == ["Intercept", "x1", "other", "x3"]
    assert "comes after" in advice("fit y ~ x2..x3", table)


@pytest.mark.parametrize(
    ("column", "let", "kept"),
    [
        ("x", "x = 2 * x", ["x", "z"]),
        ("HP", "hp = 2 * hp", ["HP", "z"]),
        ("city-mpg", "city_mpg = z^2", ["city-mpg", "z"]),
        ("X", "x = X^2", ["X", "z", "x"]),
        ("x", "v[1..2] = normal(0, 1)", ["x", "z", "v1", "v2"]),
    ],
)
def test_let_adds_or_replaces(column, let, kept):
    assert names(last(f"let {let}; fit y ~ .", TABLE.rename(columns={"x": column})))[1:] == kept


def test_a_declared_column_stays_declared_when_it_is_replaced():
    table = TABLE.assign(w=abs(TABLE.z))
    spec = 'data t = "-" with weights = w; let w = 1; fit y ~ x'
    assert estimates(last(spec, {"t": table})) == LINE


@pytest.fixture
def folder(tmp_path):
    TABLE.to_csv(tmp_path / "long.csv", index=False)
    TABLE.head(12).to_csv(tmp_path / "short.csv", index=False)
    return tmp_path


def test_a_statement_takes_the_last_table_or_the_one_it_names(folder):
    (folder / "spec.eval").write_text(
        'data a = "long.csv"; let v = x; data "short.csv"; fit y ~ x; fit y ~ v using a'
    )
    assert [each.rows for each in evalspec.run(folder / "spec.eval").results] == [12, 30]
    replaced = evalspec.run(folder / "spec.eval", {"a": TABLE.head(7)})
    assert [each.rows for each in replaced.results] == [12, 7]


def test_the_paths_of_a_text_start_at_the_working_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert last('data "short.csv" where x > 0; fit y ~ x').rows_used == sum(TABLE.x[:12] > 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_spec_reads_as_any_editor_saves_it(folder, encoding, line_end):
    text = 'title "Größe ± €" # why\ndata "long.csv"\nfit\ty\u00a0~ x\n'
    (folder / "spec.eval").write_bytes(text.replace("\n", line_end).encode(encoding))
    report = evalspec.run(folder / "spec.eval")
    assert (report.findings.title, estimates(report.results[0])) == ("Größe ± €", LINE)


def test_english_with_a_few_symbols_is_still_utf8(folder):
    title = "The winner is marked with a ★. Δ is its distance from the best, ± an error. " * 40
    (folder / "spec.eval").write_text(f'title "{title}"', encoding="utf-8")
    assert evalspec.run(folder / "spec.eval").findings.title == title


def test_a_statement_takes_the_one_outside_table_that_has_its_columns():
    tables = {"a": TABLE, "b": random_table(["y", "u", "V"], 11), "scrap": pd.DataFrame()}
    spec = "fit y ~ x; let w = u * v; bootstrap cor from w, y with reps = 20; fit y ~ 1 using b"
    assert [each.rows for each in evalspec.run(spec, tables).results] == [30, 11, 11]
    assert "`a` and `b` all have" in advice("fit y ~ 1", tables)
    assert "no table has all" in advice("fit u ~ x", tables)
    assert "has no table" in advice("fit y ~ x")


@pytest.mark.parametrize("path", ["https://example.invalid/a.csv", "s3://bucket/a.csv", "//a/b"])
def test_a_spec_opens_no_connection(path):
    assert "not the path of a local file" in advice(f'data "{path}"')


def test_a_spec_runs_no_python():
    assert "unknown function `__import__`" in advice('fit y ~ I(__import__("os"))', TABLE)


def drawn(spec, **options):
    return last(f"{spec}; bootstrap mean from x with reps = 2", **options).estimates[0].estimate


@pytest.mark.parametrize(
    "spec",
    [
        "seed 0; data t = rows(9); let x = normal(0, 1)",
        "data t = rows(9); let a = normal(0, 1); let x = normal(0, 1); let b = uniform(0, 1)",
        "data s = rows(5); let x = normal(0, 1); data t = rows(9); let x = normal(0, 1)",
        "data t = rows(9); let x = poisson(3); fit x ~ 1; let x = normal(0, 1)",
        "seed 5; data t = rows(9); let x = normal(0, 1); seed 0; let x = normal(0, 1)",
    ],
)
def test_draws_do_not_depend_on_other_statements(spec):
    assert drawn(spec) == drawn("data t = rows(9); let x = normal(0, 1)")


def test_draws_depend_on_the_seed_the_table_and_the_column():
    specs = [
        "data t = rows(9); let x = normal(0, 1)",
        "seed 1; data t = rows(9); let x = normal(0, 1)",
        "data u = rows(9); let x = normal(0, 1)",
        "data t = rows(9); let a = normal(0, 1); let x = a",
    ]
    assert len(set(map(drawn, specs))) == 4
    assert drawn(specs[0], seed=1) == drawn(specs[1])


@pytest.mark.parametrize(
    "lets",
    [
        "let x = normal(0, 1) - normal(0, 1)",
        "let x = normal(0, 1); let x = x - normal(0, 1)",
        "let e = normal(0, 1); let a = e; let e = normal(0, 1); let x = a - e",
    ],
)
def test_no_draw_repeats_another(lets):
    result = last(f"data rows(4000); {lets}; bootstrap var from x with reps = 2")
    assert result.estimates[0].estimate == pytest.approx(2, abs=0.2)


def test_splits_and_resamples_do_not_depend_on_other_statements():
    both = "compare y ~ x by cv(5); bootstrap mean from x with reps = 50"
    alone = evalspec.run(both, TABLE).results
    later = evalspec.run(f"let e = normal(0, 1); compare y ~ e; {both}", TABLE).results[1:]
    assert all(a.table.equals(b.table) for a, b in zip(alone, later, strict=True))


def test_an_error_shows_the_place_the_cause_and_the_way_out():
    assert str(
        refusal("seed 1\nfit y ~ 价 + horsepwer", random_table(["y", "价", "horsepower"]))
    ) == (
        "<spec>:2:13: no column named `horsepwer` in data\n"
        "  2 | fit y ~ 价 + horsepwer\n"
        "    |              ^^^^^^^^^\n"
        "  hint: did you mean `horsepower`?"
    )


def test_an_unfinished_line_is_blamed_and_not_the_next():
    assert refusal("fit y ~ x +\ncompare y ~ z", TABLE).span.place == "<spec>:1:11"


def test_an_error_spells_out_control_characters():
    assert "\x1b" not in str(refusal("fit y ~ `\x1b[31m`", TABLE))


def test_an_empty_file_or_table_is_an_error(folder):
    (folder / "spec.eval").write_text("\n")
    assert "is empty" in advice(folder / "spec.eval")
    assert "has no rows" in advice("fit y ~ .", TABLE.head(0))
