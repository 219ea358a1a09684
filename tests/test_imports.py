"""A process pays only for the libraries that its job needs."""

import subprocess
import sys
from pathlib import Path

import pytest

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
