"""Status 1 means a false `expect`, and nothing else."""

import os
import subprocess
import sys

import pytest
from embed.pages import PAGE, SPEC, write, write_curve

from evalspec import __version__
from evalspec.session import Session


@pytest.fixture(autouse=True)
def project(tmp_path):
    write(tmp_path / "a.eval", SPEC)
    write(tmp_path / "a.md", PAGE)
    write_curve(tmp_path / "curve.csv")


def fail_with(error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr(Session, "run", fail)
    monkeypatch.setattr(Session, "check", fail)


@pytest.mark.parametrize("command", ["run a.eval", "check a.eval", "render --check a.md"])
@pytest.mark.parametrize(
    "error", [KeyError("\x1b[2J"), EOFError(), BaseException("\x1b[2J"), SystemExit(1)], ids=repr
)
def test_an_unforeseen_exception_exits_3_and_asks_for_a_report(
    evalspec, monkeypatch, command, error
):
    fail_with(error, monkeypatch)

    status, out, err = evalspec(*command.split())

    assert (status, out) == (3, "")
    assert "in fail\n" in err and type(error).__name__ in err and "\x1b" not in err
    assert f"a bug in evalspec (evalspec {__version__}" in err and "please report it" in err


@pytest.mark.parametrize(
    ("error", "words"),
    [(MemoryError(), "out of memory"), (BrokenPipeError(32, "Broken pipe"), "Broken pipe")],
)
def test_a_fault_of_the_machine_exits_2(evalspec, monkeypatch, error, words):
    fail_with(error, monkeypatch)

    status, _, err = evalspec("run", "a.eval")

    assert status == 2
    assert words in err and "Traceback" not in err


def test_a_stale_page_gives_way_to_a_false_expect_and_that_to_a_mistake(evalspec, tmp_path):
    write(tmp_path / "false.md", PAGE.replace('"poly(x, 2)"', '"poly(x, 1)"'))

    assert evalspec("render", "--check", "a.md").status == 4
    assert evalspec("render", "--check", "false.md", "a.md").status == 1
    assert evalspec("render", "--check", "nowhere.md", "false.md", "a.md").status == 2


@pytest.mark.parametrize(
    ("closed", "command", "status"),
    [
        ("stdout", "run a.eval", 0),
        ("stderr", "run a.eval -o r.json", 0),
        ("stderr", "run nowhere.eval", 2),
        ("stderr", "run --no-such-option", 2),
        ("stdout", "--help", 2),
    ],
)
def test_a_closed_pipe_is_not_taken_for_a_false_expect(tmp_path, closed, command, status):
    reader, writer = os.pipe()
    os.close(reader)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}

    arguments = [sys.executable, "-m", "evalspec", *command.split()]
    done = subprocess.run(arguments, cwd=tmp_path, **pipes)
    os.close(writer)

    assert done.returncode == status
    assert status or not done.stderr


def test_the_command_limits_apples_blas(monkeypatch):
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    program = (
        "import atexit, os; from evalspec.cli import main; "
        "atexit.register(lambda: print(os.environ['VECLIB_MAXIMUM_THREADS'])); main()"
    )

    printed = subprocess.check_output([sys.executable, "-c", program, "--version"], text=True)

    assert printed.split()[-1] == "1"
