"""Results become blocks of plain data, and templates turn the blocks into each format."""

from collections.abc import Callable
from html import escape
from pathlib import Path

from evalspec.report.json_format import to_json
from evalspec.results.findings import AnyResult, Expectation, Findings

Folder = str | Path | None


class Report:
    """What a spec found."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.results = [item for item in findings.items if isinstance(item, AnyResult)]
        self.unmet = [i for i in findings.items if isinstance(i, Expectation) and not i.holds]

    def to_json(self) -> str:
        return to_json(self.findings)

    def to_text(self, color: bool = False) -> str:
        return "".join(f"{result.table}\n" for result in self.results)

    def to_html(self, templates: Folder = None) -> str:
        return f"<!doctype html>\n{self.html_fragment('report', templates)}"

    def to_markdown(
        self, templates: Folder = None, link: Callable[[str], str] | None = None
    ) -> str:
        return f"```text\n{self.to_text()}```\n"

    def html_fragment(self, prefix: str, templates: Folder = None) -> str:
        return f"<pre>{escape(self.to_text())}</pre>\n"

    def markdown_fragment(self, link: Callable[[str], str], templates: Folder = None) -> str:
        return self.to_markdown(templates, link)

    def _repr_html_(self) -> str:
        return self.html_fragment("report")
