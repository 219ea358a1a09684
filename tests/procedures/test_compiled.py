"""Compiled code is made once, is announced, and is loaded only by the jobs that need it."""

import os
import subprocess
import sys
from pathlib import Path

KERNELS = """
from evalspec.solvers.compiled import compiled

@compiled
def double(x):
    return 2 * x

@compiled
def quadruple(x):
    return double(double(x))
"""
CALL = """
import evalspec
evalspec.__path__.append("installed")
from evalspec.kernels import quadruple
print(quadruple(3))
"""


def python(code, folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = inherited | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


def install_read_only(folder):
    """A file where the cache's directory would go stops root too, as permissions do not."""
    (folder / "installed").mkdir()
    (folder / "installed/kernels.py").write_text(KERNELS)
    (folder / "installed/__pycache__").touch()


def test_a_read_only_installation_compiles_once_and_says_so_once(tmp_path):
    install_read_only(tmp_path)

    first, second = (python(CALL, tmp_path, HOME=tmp_path, XDG_CACHE_HOME=tmp_path) for _ in "12")

    assert first.stdout == second.stdout == "12\n"
    assert first.stderr.count("compiling") == 1
    assert second.stderr == ""


def test_with_nowhere_to_keep_the_code_a_job_runs_and_gives_the_way_out(tmp_path):
    install_read_only(tmp_path)
    nowhere = tmp_path / "installed/kernels.py"

    done = python(CALL, tmp_path, HOME=nowhere, XDG_CACHE_HOME=nowhere)

    assert done.stdout == "12\n"
    assert "NUMBA_CACHE_DIR" in done.stderr


def test_least_squares_and_gaussian_ridge_never_import_numba():
    code = """
import sys, evalspec
evalspec.run('data "autos.csv"; compare price ~ {horsepower, ridge(horsepower + width)} by cv(5)')
print("numba" in sys.modules)
"""

    assert python(code, Path(__file__).parents[2] / "examples").stdout == "False\n"
