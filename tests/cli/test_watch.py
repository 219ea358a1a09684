import json
import subprocess
import sys


def test_it_runs_again_for_the_spec_and_the_table_and_outlives_mistakes(tmp_path):
    spec, table, output = (tmp_path / name for name in ("a.eval", "t.csv", "a.json"))
    spec.write_text('data "t.csv"; fit y ~ 1')
    command = [sys.executable, "-m", "evalspec", "run", spec, "--watch", "-o", output, "--jobs=1"]

    def after(path, text):
        if path:
            path.write_text(text)
        said = ""
        while "Watching" not in (line := process.stderr.readline()):
            assert line, said
            said += line
        return said

    def rows():
        return json.loads(output.read_text(encoding="utf-8"))["results"][0]["rows_used"]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "t.csv" in after(None, "")
            after(table, "y\n1\n2\n4\n8\n")
            assert rows() == 4
            assert "never closed" in after(spec, 'data "t.csv"; fit y ~ (1')
            after(spec, 'data "t.csv"; fit y ~ 1 where y > 1')
            assert rows() == 3
        finally:
            process.kill()
