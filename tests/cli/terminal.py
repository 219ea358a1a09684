"""The command line, run in this process, as a fixture that test modules import."""

from typing import NamedTuple

import pytest

from evalspec.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def evalspec(capsys, tmp_path, monkeypatch):
    """Runs a command with `tmp_path` as the working folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
