import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from embed.pages import SPEC, write, write_curve

from evalspec import __version__
from evalspec.session import Session

COMPARE = "compare y ~ poly(x, 1..2) by bic with show = [verdict, table]"


@pytest.fixture
def bic(tmp_path):
    write(tmp_path / "a.eval", SPEC.replace("by bic", "by bic with show = [verdict, table]"))
    return write_curve(tmp_path / "curve.csv")


@pytest.fixture
def no_computing(monkeypatch):
    monkeypatch.setattr(Session, "run", lambda *_: pytest.fail("computed before refusing"))


def test_a_report_goes_to_standard_output_without_colour(evalspec, bic):
    status, out, err = evalspec("run", "a.eval")

    assert (status, err) == (0, "")
    assert bic in out and "\x1b" not in out


def test_each_output_has_the_format_of_its_name(evalspec, bic):
    write(Path("a.eval"), SPEC)

    status, out, _ = evalspec("run", "a.eval", "-o", "r.HTML", "-o", "r.md", "-o", "r.json")

    assert (status, out) == (0, "")
    assert Path("r.HTML").read_text().lower().startswith("<!doctype html>")
    assert "(r.eval-1.svg)" in Path("r.md").read_text() and Path("r.eval-1.svg").exists()
    assert Path("r.json").read_text() == evalspec("run", "a.eval", "--format", "json").out
    assert json.loads(Path("r.json").read_text())["results"][0]["winner"] == "poly(x, 2)"


def test_paths_are_relative_to_the_spec_but_options_to_the_working_folder(evalspec, bic, tmp_path):
    inner = write_curve(tmp_path / "specs/curve.csv", seed=1)
    odd = write_curve(tmp_path / "year=2020.csv", seed=2)
    write(tmp_path / "specs/b.eval", f'data t = "curve.csv"; {COMPARE}')

    assert inner in evalspec("run", "specs/b.eval").out
    assert bic in evalspec("run", "specs/b.eval", "--data", "t=curve.csv").out
    assert odd in evalspec("run", "-e", COMPARE, "--data", "year=2020.csv").out


def test_a_false_expect_still_writes_the_report_and_exits_1(evalspec, bic):
    write_curve(Path("curve.csv"), bend=0)

    status, _, err = evalspec("run", "a.eval", "-o", "r.json")

    assert status == 1
    assert "a.eval:3:" in err and "poly(x, 1)" in err
    assert json.loads(Path("r.json").read_text())["results"][0]["winner"] == "poly(x, 1)"


def test_check_prints_each_plan_and_each_mistake(evalspec, bic, no_computing):
    write(Path("b.eval"), 'data "curve.csv"\nfit y ~ nope')

    status, out, err = evalspec("check", "b.eval", "a.eval")

    assert (status, err[:11]) == (2, "b.eval:2:9:")
    assert out.startswith("a.eval: ok\n") and "compare" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no spec"),
        (["a.eval", "-e", "fit y ~ x"], "both"),
        (["b.eval"], "did you mean `a.eval`"),
        (["curve.csv"], "--data curve.csv"),
        (["fit y ~ x"], "put `-e`"),
        (["page.md"], "evalspec render page.md"),
        (["a.eval", "--jobs", "0"], "--jobs"),
        (["a.eval", "--format", "pdf"], "--format"),
        (["a.eval", "--templates", "nowhere"], "nowhere"),
        (["a.eval", "-o", "r.pdf"], ".html, .md"),
        (["a.eval", "-o", "nowhere/r.html"], "no folder `nowhere`"),
        (["a.eval", "-o", "."], "not an ordinary file"),
        (["a.eval", "-o", "x" * 300 + ".html"], "cannot write"),
        (["a.eval", "-o", "a.eval"], "one of the inputs"),
        (["a.eval", "-o", "link.json"], "one of the inputs"),
        (["-e", "fit y ~ x", "--data", "t=curve.csv", "-o", "link.json"], "one of the inputs"),
    ],
)
def test_a_bad_command_is_refused_before_computing(evalspec, bic, no_computing, arguments, message):
    Path("link.json").symlink_to("curve.csv")

    status, out, err = evalspec("run", *arguments)

    assert (status, out) == (2, "")
    assert message in err


def test_a_full_disk_leaves_every_earlier_report_as_it_was(evalspec, bic, tmp_path, monkeypatch):
    reports = [write(tmp_path / name, "earlier") for name in ("r.json", "r.html")]
    before, room = set(tmp_path.iterdir()), [None]

    def fsync(descriptor):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    status, _, err = evalspec("run", "a.eval", "-o", "r.json", "-o", "r.html")

    assert (status, "No space left" in err) == (2, True)
    assert [path.read_text() for path in reports] == ["earlier"] * 2
    assert set(tmp_path.iterdir()) == before


def test_a_replaced_report_keeps_its_link_and_its_permissions(evalspec, bic, tmp_path):
    private = write(tmp_path / "private.json", "earlier")
    private.chmod(0o600)
    Path("r.json").symlink_to(private)

    evalspec("run", "a.eval", "-o", "r.json")

    assert Path("r.json").is_symlink() and private.stat().st_mode & 0o777 == 0o600
    assert json.loads(private.read_text())["format"] == 1


def test_the_version_is_printed(evalspec):
    assert evalspec("--version") == (0, f"evalspec {__version__}\n", "")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["--help"], 0), (["run", "-e", "fit y ~"], 2), (["render", "a.md"], 2)],
)
def test_help_and_syntax_errors_import_nothing_heavy(tmp_path, arguments, status):
    write(tmp_path / "a.md", "```eval\nfit y ~\n```\n")
    command = [sys.executable, "-X", "importtime", "-m", "evalspec", *arguments]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == status
    assert "click" in imported and not imported & {"numpy", "pandas", "Traceback"}


def test_ctrl_c_is_quiet_does_not_wait_for_busy_workers_and_keeps_the_report(bic, tmp_path):
    report = write(tmp_path / "r.html", "earlier")
    script = (
        "import signal, time\n"
        "from evalspec import cli\n"
        "from evalspec.session import Session\n"
        "from evalspec.workers import Workers\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def stuck(_, chunk): chunk or signal.raise_signal(signal.SIGINT); time.sleep(600)\n"
        "Session.run = lambda *_: list(Workers().map(stuck, None, range(2), ''))\n"
        "cli.main(['run', 'a.eval', '-o', 'r.html'])\n"
    )

    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)

    assert done.returncode == (-signal.SIGINT if os.name == "posix" else 130)
    assert not done.stderr.strip()
    assert report.read_text() == "earlier"
