"""Labels cut down to fit a figure: what they share goes, and what tells them apart stays."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

from evalspec.presentation.prose import shortened

_PLUS = " + "
_WORD = re.compile(r"[^\W_]+|[\W_]")


def told_apart(labels: Sequence[str], most: int) -> list[str]:
    """Texts of at most `most` characters, which differ wherever the labels do."""
    if all(len(label) <= most for label in labels):
        return list(labels)
    distinct = list(dict.fromkeys(labels))
    texts, _ = less_shared_terms(distinct)
    twins = defaultdict(list)
    for at, text in enumerate(texts):
        twins[shortened(text, most)].append(at)
    for places in (each for each in twins.values() if len(each) > 1):
        rests = _less_shared_ends([texts[at] for at in places])
        for at, rest in zip(places, rests, strict=True):
            texts[at] = rest
    short = dict(zip(distinct, _numbered(texts, most), strict=True))
    return [short[label] for label in labels]


def less_shared_terms(labels: Sequence[str]) -> tuple[list[str], str]:
    """`a + b + x` and `a + b + y` become `… + x` and `… + y`, where `…` stands for `a + b`."""
    sums = [_terms(label) for label in labels]
    several = [terms for terms in sums if len(terms) > 1]
    shared = set.intersection(*map(set, several)) if len(several) > 1 else set()
    if not shared or any(" ~ " in each[0] and each[0] not in shared for each in several):
        return list(labels), ""
    texts = [
        _PLUS.join(["…", *(term for term in terms if term not in shared)] if terms[1:] else terms)
        for terms in sums
    ]
    return texts, _PLUS.join(term for term in several[0] if term in shared)


def _terms(label: str) -> list[str]:
    """A sum within brackets, as in `lasso(a + b)`, is part of one term."""
    terms: list[str] = []
    for piece in label.split(_PLUS):
        if terms and terms[-1].count("(") > terms[-1].count(")"):
            terms[-1] += _PLUS + piece
        else:
            terms.append(piece)
    return terms


def _less_shared_ends(texts: list[str]) -> list[str]:
    """Less the whole words that all of them start or end with."""
    words = [_WORD.findall(text) for text in texts]
    head = _shared_start(words)
    tail = _shared_start([each[head:][::-1] for each in words])
    return [
        "…" * (head > 0) + "".join(each[head : len(each) - tail]) + "…" * (tail > 0)
        for each in words
    ]


def _shared_start(words: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))


def _numbered(texts: list[str], most: int) -> list[str]:
    """Shortened. Any that would still read alike get their place in the list."""
    counts = Counter(shortened(text, most) for text in texts)
    return [
        shortened(text if counts[shortened(text, most)] == 1 else f"{at}. {text}", most)
        for at, text in enumerate(texts, start=1)
    ]
