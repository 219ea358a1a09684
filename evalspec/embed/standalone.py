"""A Markdown page and its results as one HTML file."""

import re

from markupsafe import Markup, escape

from evalspec.embed import dialect
from evalspec.embed.page import PageRun
from evalspec.embed.rewrite import Slots, with_slots
from evalspec.embed.scan import Fence, Page
from evalspec.report.rendering import highlighted, render


def to_html(page: Page, run: PageRun, name: str) -> str:
    """The title is the page's first heading, else `name`."""
    slots = Slots()
    body = dialect.to_html(with_slots(page, run, slots, _spec_html))
    heading = re.search(r"<h1>(.*?)</h1>", body, re.DOTALL)
    title = escape(Markup(heading[1]).striptags() if heading else name)
    return render("document", "html", None, title=title, body=Markup(slots.fill(body)))


def _spec_html(fence: Fence) -> str:
    return f'<pre class="evalspec-spec">{highlighted(fence.part.source.text)}</pre>'
