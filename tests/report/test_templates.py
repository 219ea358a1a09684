from pathlib import Path

import pytest
from report.made_up import bootstrap, report

from evalspec import EvalspecError

ROOT = Path(__file__).parents[2]
REPORT = report(bootstrap(show=("verdict", "table")), title="<b> & *c*")


def test_a_users_template_replaces_ours_by_name_and_is_escaped_for_its_format(tmp_path):
    (tmp_path / "verdict.html.j2").write_text("<aside>{{ title }}</aside>")
    (tmp_path / "verdict.md.j2").write_text("Ours: {{ title }}")
    assert "<aside>&lt;b&gt; &amp; *c*</aside>" in REPORT.to_html(tmp_path)
    assert "Monte Carlo error" in REPORT.to_html(tmp_path)
    assert r"Ours: &lt;b&gt; &amp; \*c\*" in REPORT.to_markdown(str(tmp_path))
    assert "<aside>" not in REPORT.to_html()


def test_the_example_templates_work():
    assert "Bottom line" not in REPORT.to_html()
    assert "Bottom line" in REPORT.to_html(ROOT / "examples/templates")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ titel }}", "'titel' is undefined"),
        ("{{ block.nothing }}", "nothing"),
        ("{{ title | nothing }}", "No filter named"),
        ("{{ unmet / unmet }}", "division by zero"),
        ("{% include 'absent.j2' %}", "there is no template absent.j2"),
    ],
)
def test_a_mistake_in_a_template_names_its_file_and_line(tmp_path, mistake, words):
    (tmp_path / "verdict.html.j2").write_text(f"<p>\n{mistake}\n</p>")
    with pytest.raises(EvalspecError, match=rf"verdict\.html\.j2:2:1: .*{words}"):
        REPORT.to_html(tmp_path)


def test_a_folder_that_would_change_nothing_is_refused(tmp_path):
    with pytest.raises(EvalspecError, match="cannot read the templates"):
        REPORT.to_html(tmp_path / "absent")
    (tmp_path / "verdict.html").write_text("")
    with pytest.raises(EvalspecError, match=r"(?s)replaces no template.*`verdict\.html\.j2`"):
        REPORT.to_html(tmp_path)


def test_the_manual_names_every_template():
    manual = (ROOT / "docs/reports.md").read_text(encoding="utf-8")
    stems = {path.name.partition(".")[0] for path in (ROOT / "templates").glob("*.j2")}
    assert {stem for stem in stems if f"`{stem}" not in manual} == {"document"}
