"""matplotlib's SVG, made small and fit for a page or for a file of its own."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from evalspec.presentation.blocks import Figure
from evalspec.presentation.prose import plain
from evalspec.report.drawing import INK, draw

_DECIMAL = re.compile(r"-?\d+\.\d+")
_COORDINATES = ("d", "x", "y", "width", "height", "transform")
# A file cannot take its colours from the page, so it brings a background to suit its text.
_FILE_STYLE = (
    "svg{color:#1f2328;background:#fff;font-family:system-ui,Helvetica,Arial,sans-serif}"
    "@media (prefers-color-scheme:dark){svg{color:#e6edf3;background:#0d1117}}"
)


def inline(figure: Figure, prefix: str) -> str:
    """SVG that takes the font and colour of the text around it, and whose ids start alike."""
    root = _tidied(draw(figure.chart), prefix)
    root.attrib |= {"role": "img", "aria-label": plain(figure.alt)}
    return ElementTree.tostring(root, encoding="unicode")


def stand_alone(figure: Figure) -> str:
    root = _tidied(draw(figure.chart), "i")
    root.set("xmlns", "http://www.w3.org/2000/svg")
    style = Element("style")
    style.text = _FILE_STYLE
    root.insert(0, style)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _tidied(svg: str, prefix: str) -> Element:
    root = ElementTree.fromstring(svg)
    ids: dict[str, str] = {}

    def renamed(old: str) -> str:
        return ids.setdefault(old, f"{prefix}-{len(ids)}")

    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.tail = None
        if element.tag != "text":
            element.text = None
        found = {key.rpartition("}")[2]: value for key, value in element.items()}
        if (old := found.pop("id", None)) and element.tag != "g":
            found["id"] = renamed(old)
        if "href" in found:
            found["href"] = f"#{renamed(found['href'][1:])}"
        if "clip-path" in found:
            found["clip-path"] = f"url(#{renamed(found['clip-path'][5:-1])})"
        if "style" in found:
            found["style"] = _style(found["style"], element.tag)
        for key in found.keys() & _COORDINATES:
            found[key] = " ".join(_DECIMAL.sub(_short, found[key]).split())
        element.attrib = found
    _prune(root)
    root.attrib.pop("version")
    # In place of matplotlib's style sheet, which would apply to the whole page.
    root.attrib |= {"fill": "currentColor", "stroke-linejoin": "round"}
    return root


def _style(style: str, tag: str) -> str:
    if tag == "text":
        size = re.findall(r"[\d.]+px", style)[0]
        return ";".join([f"font-size:{size}", *re.findall(r"text-anchor: \w+", style)])
    return style.replace(INK, "currentColor").replace(": ", ":").replace("; ", ";")


def _short(number: re.Match[str]) -> str:
    return f"{float(number[0]):z.1f}".removesuffix(".0")


def _prune(parent: Element) -> None:
    """Drop the style sheet and bare groups, and state once the style that markers share."""
    children: list[Element] = []
    for child in parent:
        _prune(child)
        if child.tag == "g" and not child.attrib:
            children += child
        elif child.tag != "style" and (len(child) or child.tag != "defs"):
            children.append(child)
    parent[:] = children
    styles = {child.get("style", "") if child.tag == "use" else None for child in children}
    if parent.tag == "g" and len(styles) == 1 and (style := styles.pop()):
        parent.set("style", style)
        for child in children:
            del child.attrib["style"]
