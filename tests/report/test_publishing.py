"""LaTeX, Word and CSV."""

import csv
import io
import re
import shutil
import subprocess

import docx
import numpy as np
import pandas as pd
import pytest
from report import made_up
from report.made_up import comparison, fit, report, scored
from running import random_table

import evalspec
from evalspec.cli import main
from evalspec.report.spreadsheet import to_csv
from evalspec.results.findings import Paragraph, Section

NO_FIGURES = ("verdict", "table", "methods")
AWKWARD = r"[1] \input{x} 50% & #_^ $a$ ~ <|> -- `q` Δβ ό 价格 Ł \end{document}"


def named(text):
    result = comparison(labels=["a", text, "b"], table_name=text, show=NO_FIGURES)
    return report(Section(text), Paragraph(text), result, title=text, spec=text)


def wide(rows=3):
    names = ("cv", "aic", "bic", "aicc", "cp", "train")
    values = list(np.linspace(9e3, 4e3, rows))
    return comparison(*(scored(name, values, 30.0) for name in names), show=("table",))


def test_a_users_text_is_no_latex_command():
    text = named(AWKWARD).to_latex()
    assert r"\input" not in text
    assert text.count(r"\end{document}") == 1
    assert not re.search(r"(?<!\\)[%#]", text)
    assert r"\textbackslash{}input\{x\} 50\% \& \#\_" in text
    assert r"$\Delta$$\beta$" in text


def test_a_latex_table_has_as_many_cells_in_each_row_as_columns():
    tables = re.findall(r"\\begin{tabular}{(\w+)}.*?\\midrule\n(.*?)\\bottomrule",
                        report(wide()).to_latex(), re.S)  # fmt: skip
    assert len(tables) > 1
    for letters, body in tables:
        assert [line.count(" & ") + 1 for line in body.splitlines()] == [len(letters)] * 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_keeps_within_the_page(tmp_path):
    items = (*named(AWKWARD).findings.items, wide(30))
    (tmp_path / "a.tex").write_text(report(*items, title=AWKWARD).to_latex(), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "a.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0
    assert b"Overfull" not in run.stdout


def test_word_has_real_tables_captions_and_figures(tmp_path):
    report(fit(), title=AWKWARD).to_docx(tmp_path / "a.docx")
    document = docx.Document(tmp_path / "a.docx")
    captions = [each for each in document.paragraphs if each.style.name == "Caption"]
    assert document.paragraphs[0].text == AWKWARD
    assert [row.cells[0].text for row in document.tables[0].rows][-3:] == ["Intercept", "x1", "x2"]
    assert len(captions) == len(document.tables) + len(document.inline_shapes) >= 4
    assert "SEQ Table" in captions[0]._p.xml


def test_a_wide_table_comes_in_parts_that_each_name_the_rows():
    tables = docx.Document(io.BytesIO(report(wide()).to_docx())).tables
    assert len(tables) > 1
    assert {table.rows[-1].cells[0].text for table in tables} == {"★ poly(x, 3)"}


def test_csv_is_the_last_table_at_full_precision():
    done = evalspec.run("compare y ~ {x, 1} by aic; fit y ~ x", random_table("xy"), jobs=1)
    read = pd.read_csv(io.BytesIO(done.to_csv()), index_col=0)
    assert read.estimate.to_dict() == pytest.approx(
        {c.name: c.estimate for c in done.results[1].coefficients}, rel=1e-14
    )


def test_no_cell_of_a_csv_is_a_formula():
    texts = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=x", "-3.5", "+44", "-", "a=b", None]
    frame = pd.DataFrame({"=name": texts, "level": pd.Categorical(texts), "x": -1.5})
    head, *rows = csv.reader(io.StringIO(to_csv(frame).decode()))
    expected = [f"'{text}" for text in texts[:5]] + texts[5:9] + [""]
    assert head == ["'=name", "level", "x"]
    assert rows == [[text, text, "-1.5"] for text in expected]


def test_a_spec_with_no_result_has_no_csv():
    with pytest.raises(evalspec.EvalspecError, match="no result"):
        made_up.report().to_csv()


def test_the_command_writes_each_and_keeps_the_figures_in_step(tmp_path):
    def run(statement, *names):
        spec = f"data rows(30); let x = normal(0, 1); let y = normal(x, 1); {statement}"
        outputs = [f"--output={tmp_path / name}" for name in names]
        with pytest.raises(SystemExit, match="0"):
            main(["run", "-e", spec, *outputs])

    run("bootstrap mean(y)", "50% a.tex", "a.docx", "a.csv")
    (figure,) = re.findall(
        r"includegraphics\[.*?\]{(.*)}", (tmp_path / "50% a.tex").read_text("utf-8")
    )
    assert re.fullmatch(r"[\w.-]+", figure)
    assert (tmp_path / figure).read_bytes().startswith(b"%PDF")
    assert len(docx.Document(tmp_path / "a.docx").inline_shapes) == 1
    assert pd.read_csv(tmp_path / "a.csv").iloc[0, 0] == "mean(y)"
    run("fit y ~ x with show = [table]", "50% a.tex")
    assert not (tmp_path / figure).exists()
