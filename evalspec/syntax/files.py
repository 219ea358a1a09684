"""Specs and pages as editors save them."""

from pathlib import Path

from evalspec import limits
from evalspec.decoding import decoded
from evalspec.errors import EvalspecError, SourceText, suggest


def read_source(path: Path) -> SourceText:
    try:
        limits.SPEC_BYTES.check(path.stat().st_size)
        with path.open("rb") as file:  # A pipe has no size to ask for.
            raw = file.read(limits.SPEC_BYTES.most + 1)
        limits.SPEC_BYTES.check(len(raw), or_more=True)
    except OSError as error:
        nearby = [str(each) for each in path.parent.glob("*.eval")]
        hint = suggest(str(path), nearby, "the specs there are") if nearby else None
        raise EvalspecError(f"cannot read `{path}`: {error.strerror}", hint=hint) from None
    text, _ = decode(raw, str(path))
    if not text.strip():
        raise EvalspecError(f"`{path}` is empty", hint="write a spec in it, and save it")
    return SourceText(text.replace("\r\n", "\n").replace("\r", "\n"), str(path))


def decode(raw: bytes, name: str) -> tuple[str, str]:
    """The text of a file, and the name of its encoding."""
    match = decoded(raw)
    if match is None:
        raise EvalspecError(f"`{name}` is not a text file", hint="save it as UTF-8")
    return str(match), match.encoding
