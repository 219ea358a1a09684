import os
import re
from pathlib import Path

import pytest
from embed.pages import PAGE, write, write_curve

from evalspec.embed.document import Document

PLAIN = PAGE.replace("by bic", "by bic with show = [verdict, table]")


@pytest.fixture
def bic(tmp_path):
    return write_curve(tmp_path / "curve.csv")


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_a_page_is_stale_until_rendered_and_again_when_its_data_changes(evalspec, bic, tmp_path):
    page = write(tmp_path / "my page.md", PAGE)
    assert evalspec("render", "--check", page).status == 4
    assert page.read_text() == PAGE

    assert evalspec("render", "--in-place", page).status == 0
    assert f">{bic}</span>." in page.read_text()
    assert "(my%20page.eval-1.svg)" in page.read_text()
    rendered = snapshot(tmp_path)
    summary = f"{page}: ran 1 block and 1 claim\n"
    assert evalspec("render", "--in-place", page) == (0, "", summary)
    assert evalspec("render", "--check", page) == (0, "", summary)
    assert snapshot(tmp_path) == rendered

    write_curve(tmp_path / "curve.csv", bend=0)
    status, _, err = evalspec("render", "--check", "my page.md")
    assert status == 1
    assert "out of date" in err
    assert re.search(r"my page.md:6:\d+: expected `best == .*poly\(x, 1\)", err)


def test_a_check_needs_each_figure_but_not_its_bytes(evalspec, bic, tmp_path):
    page, figure = write(tmp_path / "a.md", PAGE), tmp_path / "a.eval-1.svg"
    evalspec("render", "--in-place", page)

    figure.write_text(figure.read_text().replace("<svg", "<svg data-other='version'"))
    assert evalspec("render", "--check", page).status == 0
    figure.unlink()
    status, _, err = evalspec("render", "--check", page)
    assert (status, "a.eval-1.svg is missing" in err) == (4, True)


def test_only_our_own_figures_are_replaced_or_removed(evalspec, bic, tmp_path):
    page = write(tmp_path / "a.md", PAGE)
    mine = write(tmp_path / "a.eval-1.svg", "<svg>mine</svg>")
    assert evalspec("render", "--in-place", page).status == 2
    assert (page.read_text(), mine.read_text()) == (PAGE, "<svg>mine</svg>")

    mine.rename("a.eval-9.svg")
    evalspec("render", "--in-place", page)
    write(tmp_path / "kept.svg", mine.read_text())
    write(page, PLAIN)
    evalspec("render", "--in-place", page)
    assert {path.name for path in tmp_path.glob("*.svg")} == {"a.eval-9.svg", "kept.svg"}


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        ("", "utf_8"),
        ("\ufeff", "utf_8"),
        ("\ufeff", "utf_16_le"),
        ("\ufeff", "utf_16_be"),
        ("", "cp1252"),
    ],
)
def test_a_page_stays_as_its_editor_saved_it(evalspec, bic, tmp_path, mark, encoding):
    before, after = f"{mark}Café – crème\r\n\r\n", "\r\nno final line end, voilà"
    page = tmp_path / "a.md"
    page.write_bytes((before + PLAIN.replace("\n", "\r\n") + after).encode(encoding))

    assert evalspec("render", "--in-place", page).status == 0

    text = page.read_bytes().decode(encoding)
    assert text.startswith(before + "# Curve") and text.endswith(f"{bic}</span>.\r\n{after}")
    assert "\n" not in text.replace("\r\n", "")
    assert evalspec("render", "--check", page).status == 0


@pytest.mark.parametrize(
    ("more", "place"),
    [
        ("\n> - ```eval\n>   fit y ~ nope\n>   ```\n", "a.md:12:13"),
        ("\nIt is `eval nope`.\n", "a.md:11:13"),
    ],
)
def test_an_error_points_into_the_page_and_leaves_it_alone(evalspec, bic, tmp_path, more, place):
    write(tmp_path / "a.md", PAGE + more)
    good = write(tmp_path / "b.md", PLAIN)

    status, _, err = evalspec("render", "--in-place", "a.md", "b.md")

    assert (status, place in err) == (2, True)
    assert Path("a.md").read_text() == PAGE + more
    assert not list(tmp_path.glob("*.svg"))
    assert bic in good.read_text()


def test_an_edit_made_while_the_blocks_run_is_not_lost(evalspec, bic, tmp_path, monkeypatch):
    page, run = write(tmp_path / "a.md", PLAIN), Document.run
    monkeypatch.setattr(Document, "run", lambda *given: (write(page, "edit"), run(*given))[1])

    assert evalspec("render", "--in-place", page).status == 2
    assert page.read_text() == "edit"


def test_copies_show_each_result_once_and_no_hidden_spec(evalspec, bic, tmp_path):
    page = write(tmp_path / "a.md", PAGE.replace("```eval", "```eval hide"))
    (tmp_path / "out").mkdir()
    copies = []
    for _ in range(2):
        assert evalspec("render", page, "-o", "out/b.md").status == 0
        assert evalspec("render", page, "-o", "out/b.html").status == 0
        copies.append([Path(name).read_text() for name in ("out/b.md", "out/b.html")])
        evalspec("render", page, "--in-place")

    for text in (*copies[0], *copies[1]):
        assert f"Its BIC is {bic}." in text
        assert "curve.csv&" not in text and '"curve.csv"' not in text
    assert [text.count("<svg") for _, text in copies] == [copies[0][1].count("<svg")] * 2
    assert copies[0][0] == copies[1][0]
    assert "<title>Curve</title>" in copies[0][1]
    assert Path("out/b.eval-1.svg").exists()
    assert f"Its BIC is {bic}." in evalspec("render", page).out


def test_a_copy_may_not_replace_the_page_or_its_data(evalspec, bic, tmp_path):
    page = write(tmp_path / "a.md", PAGE)
    os.link("curve.csv", "same.html")

    for output in ("a.md", "same.html"):
        status, _, err = evalspec("render", page, "-o", output)
        assert (status, "one of the inputs" in err) == (2, True)


@pytest.mark.parametrize("path", ["../../curve.csv", "link.csv", "{root}/curve.csv"])
def test_a_path_may_not_leave_the_project(evalspec, bic, tmp_path, path):
    text = PLAIN.replace("curve.csv", path.format(root=tmp_path))
    page = write(tmp_path / "project/docs/a.md", text)
    (tmp_path / "project/.git").mkdir()
    (page.parent / "link.csv").symlink_to(tmp_path / "curve.csv")

    status, out, err = evalspec("render", page)

    assert (status, out, "project" in err.partition("\n")[0]) == (2, "", True)
    assert bic in evalspec("render", page, "--root", tmp_path).out


def test_blocks_share_tables_and_columns(evalspec, tmp_path):
    text = (
        "```eval hide\ndata rows(30)\nlet x = normal(0, 1)\n```\n"
        "```eval\nlet y = 2 * x + normal(0, 0.001)\nfit y ~ x with show = [table]\n```\n"
        '`eval rows_used` rows, slope `eval round(estimate("x"), 1)`\n'
    )

    assert re.search(
        r"30 rows, slope 2(\.0)?\n", evalspec("render", write(tmp_path / "a.md", text)).out
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ("a.md", "--check", "--in-place"),
        ("a.md", "a.md"),
        ("a.md", "-o", "a.pdf"),
        ("b.md",),
        ("a.eval", "--check"),
    ],
)
def test_a_meaningless_command_is_refused(evalspec, bic, tmp_path, arguments):
    write(tmp_path / "a.md", PLAIN)
    write(tmp_path / "a.eval", "fit y ~ x")

    status, out, err = evalspec("render", *arguments)

    assert (status, out, err[:10]) == (2, "", "evalspec: ")
