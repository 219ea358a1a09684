import sys

import nbformat
import pytest
from embed.pages import write_curve
from nbclient import NotebookClient

CELLS = {
    "setup": "%load_ext evalspec\nimport pandas as pd\ncurve = pd.read_csv('curve.csv')",
    "echo": "curve.head()",
    "magic": "%%evalspec kept --seed 1\ncompare y ~ poly(x, 1..2) by bic",
    "kept": "print(len(kept.results))",
    "api": "import evalspec\nevalspec.run('compare y ~ poly(x, 1..2) by bic', curve)",
    "declared": '%%evalspec\ndata curve = "other.csv"\ncompare y ~ poly(x, 1..2) by bic',
    "false": "%%evalspec\ncompare y ~ poly(x, 1..2) by bic using curve\nexpect bic < 0",
    "mistake": "%%evalspec\nfit y ~ nope using curve",
    "progress": "from evalspec import workers\n"
    "from evalspec.workers import progress\nprogress.QUIET_SECONDS = 0\n"
    "sum(workers.Workers(1).map(pow, 2, range(3), 'powers'))",
}


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    bics = [
        write_curve(folder / f"{name}.csv", seed=n) for n, name in enumerate(["curve", "other"])
    ]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in CELLS.values()])
    client = NotebookClient(book, allow_errors=True, timeout=120, kernel_name="python3")
    client.km = client.create_kernel_manager()
    client.km.kernel_spec.argv[0] = sys.executable
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder / "ipython"))
        client.execute(cwd=str(folder), cleanup_kc=True)
    return dict(zip(CELLS, (cell.outputs for cell in book.cells), strict=True)), *bics


def test_the_magic_and_a_report_display_the_right_figures(notebook):
    outputs, bic, other = notebook

    for cell, expected in [("magic", bic), ("api", bic), ("declared", other)]:
        (shown,) = outputs[cell]
        assert expected in shown.data["text/html"] and "<svg" in shown.data["text/html"]
    assert outputs["kept"][0].text == "1\n"


def test_a_false_expect_shows_its_report_and_fails_the_cell(notebook):
    report, error = notebook[0]["false"]

    assert notebook[1] in report.data["text/html"]
    assert error.traceback[0].startswith("<cell>:3:")


def test_a_mistake_shows_its_place_and_no_traceback(notebook):
    (error,) = notebook[0]["mistake"]

    assert error.ename == "EvalspecError"
    assert error.traceback[0].startswith("<cell>:2:9") and len(error.traceback) <= 4


def test_a_progress_bar_is_displayed_and_then_cleared(notebook):
    bar, total = notebook[0]["progress"]

    assert (bar.output_type, bar.data) == ("display_data", {"text/plain": ""})
    assert total.data["text/plain"] == "7"
