"""Results become blocks of plain data, and templates turn the blocks into each format.

Pygments imports this package, for its lexer, whatever it is to highlight. So the modules that bring
in the planner, Jinja2 or matplotlib are imported only where they are used.
"""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import quote

from markupsafe import Markup

from evalspec.errors import EvalspecError, counted
from evalspec.outputs import check_output, write_files
from evalspec.pickling import Portable
from evalspec.presentation.blocks import Figure
from evalspec.presentation.prose import with_backticks, written
from evalspec.results.findings import Expectation, Findings, results_in
from evalspec.results.subgroups import Subgroups

if TYPE_CHECKING:
    from evalspec.report.rendering import Format

Folder: TypeAlias = str | Path | None
Link: TypeAlias = Callable[[str], str]


class Report(Portable):
    """What a spec found.

    `results` has one result for each analysis, such as a `fit`, and `unmet` each false
    `expect`. Under `per` there is a result for each value, and `subgroups` has them together.
    Wherever a method takes `templates`, the files of that folder replace our own.
    """

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.results = [result for item in findings.items for result in results_in(item)]
        self.subgroups = [item for item in findings.items if isinstance(item, Subgroups)]
        self.unmet = [i for i in findings.items if isinstance(i, Expectation) and not i.holds]

    def to_json(self) -> str:
        """Every figure at full precision, with the verdict's sentences."""
        from evalspec.report.json_format import to_json

        return to_json(self.findings)

    def to_text(self, color: bool = False, templates: Folder = None) -> str:
        """The report for a terminal of 80 columns, without figures."""
        return self._render("report", "txt", templates, False, None, color=color)

    def to_html(self, templates: Folder = None) -> str:
        """One file that needs no other, and no script."""
        return self._render("report", "html", templates, True, _inliner("figure"))

    def to_markdown(self, templates: Folder = None, link: Link | None = None) -> str:
        """The report in GitHub's Markdown, which can show a figure only from a file of its own.

        So there are figures only with `link`, which is to save the SVG text that it is given and
        return the path for the image.
        """
        return self._render("report", "md", templates, True, link and _linker(link))

    def to_latex(self, templates: Folder = None, link: Callable[[bytes], str] | None = None) -> str:
        """A whole document, whose tables need only booktabs.

        There are figures only with `link`, which is to save the PDF that it is given and return
        the path for `\\includegraphics`.
        """
        return self._render("report", "tex", templates, True, link and _includer(link))

    def to_docx(self, path: str | Path | None = None) -> bytes | None:
        """Writes a Word document; without a path, returns its bytes."""
        from evalspec.report.document import foot_of, items_of
        from evalspec.report.word import to_docx

        findings = self.findings
        title = written(findings.title or "evalspec report")
        return _saved(to_docx(title, items_of(findings, True), foot_of(findings, True)), path)

    def to_csv(self, path: str | Path | None = None) -> bytes | None:
        """Writes the last result's table, at full precision; without a path, returns its bytes."""
        from evalspec.report.spreadsheet import to_csv

        if not self.results:
            message = "a CSV file holds the last result's table, and this spec has no result"
            raise EvalspecError(message, hint="add a statement such as `fit y ~ x`")
        last = self.subgroups[-1] if self.results[-1].per else self.results[-1]
        return _saved(to_csv(last.sheet), path)

    def html_fragment(self, prefix: str, templates: Folder = None) -> str:
        """The results for another page, in its fonts and colours. Ids start with `prefix`."""
        return self._render("fragment", "html", templates, False, _inliner(prefix))

    def markdown_fragment(self, link: Link | None, templates: Folder = None) -> str:
        """The results for another page. `link` is as for `to_markdown`."""
        return self._render("fragment", "md", templates, False, link and _linker(link))

    def _repr_html_(self) -> str:
        # A notebook is one page, so different reports in it need different ids.
        digest = hashlib.sha256(f"{self.findings.spec!r}{self!r}".encode()).hexdigest()
        return self.html_fragment(f"e{digest[:6]}")

    def __repr__(self) -> str:
        from evalspec.report.document import parts_of

        head = f"evalspec report of {counted(len(self.results), 'result')}"
        if self.unmet:
            head += f" and {counted(len(self.unmet), 'false claim')}"
        answers = [
            f"\n  results[{at}]: {with_backticks(answer.text)}"
            for at, result in enumerate(self.results)
            for answer in itertools.islice(parts_of(result).verdict, 1)
        ]
        return f"<{head}; print(report) shows it all{''.join(answers)}>"

    def __str__(self) -> str:
        return self.to_text()

    def _render(
        self,
        stem: str,
        format: Format,
        templates: Folder,
        with_foot: bool,
        image: Callable[[Figure], Markup] | None,
        **values: object,
    ) -> str:
        from evalspec.report.document import foot_of, items_of
        from evalspec.report.rendering import render

        findings, with_figures = self.findings, image is not None
        text = render(
            stem,
            format,
            templates,
            title=findings.title and written(findings.title),
            items=list(items_of(findings, with_figures)),
            unmet=len(self.unmet),
            foot=foot_of(findings, with_figures) if with_foot else None,
            image=image,
            **values,
        )
        return text.strip("\n") + "\n" if text.strip() else ""


def _saved(content: bytes, path: str | Path | None) -> bytes | None:
    if path is None:
        return content
    check_output(Path(path))
    write_files({Path(path): content})
    return None


def _inliner(prefix: str) -> Callable[[Figure], Markup]:
    """A function that gives a figure's SVG, each time with ids of its own."""
    stem, numbers = re.sub(r"[^\w-]", "-", prefix), itertools.count(1)

    def image(figure: Figure) -> Markup:
        from evalspec.report import svg

        return Markup(svg.inline(figure, f"{stem}-{next(numbers)}"))

    return image


def _linker(link: Link) -> Callable[[Figure], Markup]:
    """A function that has a figure saved, and gives its address."""

    def image(figure: Figure) -> Markup:
        from evalspec.report import svg

        return Markup(quote(link(svg.stand_alone(figure)), safe="/%:"))

    return image


def _includer(link: Callable[[bytes], str]) -> Callable[[Figure], Markup]:
    """A function that has a figure saved as a PDF, and gives its path."""

    def image(figure: Figure) -> Markup:
        from evalspec.report.drawing import printed

        return Markup(link(printed(figure.chart, "pdf")))

    return image
