"""A process pays only for the libraries that its job needs."""

import subprocess
import sys
from pathlib import Path

import pytest
from joblib import cpu_count

AUTOS = Path(__file__).parents[1] / "examples" / "autos.eval"
HEAVY = {"numba", "sklearn", "matplotlib", "docx", "distributed", "statsmodels.api"}
NUMERICAL = {"pandas", "pyarrow", "scipy", "statsmodels"}


@pytest.mark.parametrize(
    ("words", "status", "spared"),
    [
        (["--help"], 0, HEAVY | NUMERICAL | {"numpy", "lark"}),
        (["run", "-e", "compare y ~ ~"], 2, HEAVY | NUMERICAL),
        (["run", AUTOS], 0, HEAVY),
    ],
    ids=["help", "syntax error", "autos"],
)
def test_a_command_leaves_the_heavy_libraries_alone(words, status, spared):
    command = [sys.executable, "-X", "importtime", "-m", "evalspec", *words]

    done = subprocess.run(command, capture_output=True, text=True)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == status
    assert "evalspec.cli" in imported
    assert not imported & spared


def test_what_a_command_hides_from_statsmodels_does_not_break_scikit_learn():
    spec = "data rows(60); let x = normal(0, 1); let y = normal(x, 1); fit y ~ x"
    spec += "; compare y ~ forest(x, trees = 2) by holdout(0.3)"
    command = [sys.executable, "-X", "importtime", "-m", "evalspec", "run", "-e", spec]

    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr[-500:]
    assert " polars." not in done.stderr and " formulaic." not in done.stderr


@pytest.mark.skipif(cpu_count() < 2, reason="the other process needs a core")
def test_a_second_process_fits_a_small_table_and_changes_no_byte():
    spec = "data rows(90); let x = normal(0, 1); let y = normal(x, 1); let w = uniform(1, 2)"
    spec += "; compare y ~ {1, x}; fit y ~ x with weights = w; fit (y > 0) ~ x"
    words = ["run", "-e", spec, "--format", "json"]
    dying = (
        "import subprocess, sys; from evalspec import cli, startup; pipe = subprocess.PIPE\n"
        "child = subprocess.Popen([sys.executable, '-V'], stdin=pipe, stdout=pipe)\n"
        "startup.start_worker = lambda _: child\n"
        "cli.main()"
    )

    shared, alone, bereft = (
        subprocess.run([sys.executable, "-X", "importtime", *each], capture_output=True, check=True)
        for each in (
            ["-m", "evalspec", *words],
            ["-m", "evalspec", *words, "--jobs", "1"],
            ["-c", dying, *words],
        )
    )

    assert shared.stdout == alone.stdout == bereft.stdout
    imports = [b" statsmodels.regression" in each.stderr for each in (shared, alone, bereft)]
    assert imports == [False, True, True]
