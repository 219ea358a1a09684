"""What R's and Python's names are called here, or how near evalspec comes to them."""

import re
from collections.abc import Collection

from evalspec.syntax.foreign.choices import BY_PLACE, CRITERIA, FAMILIES, METRICS
from evalspec.syntax.foreign.functions import FUNCTIONS
from evalspec.syntax.foreign.models import MODELS, STEPS
from evalspec.syntax.foreign.options import ADVICE, BY_OWNER, SYNONYMS

_MODULE = re.compile(r"\A(np|pd|sm|smf|math|stats|sklearn)\.(\w+\.)?")
# A word may be written in a place that is not its own, and is then told where it belongs.
_ANYWHERE = [
    (FUNCTIONS, ""),
    (MODELS, ""),
    (STEPS, ""),
    (METRICS, "it is a metric, for `cv(metric = …)`: "),
    (CRITERIA, "it is a criterion, for after `by`: "),
    (FAMILIES, "it is a family, for after `as`: "),
]


def in_place(name: str, place: str) -> str | None:
    """For a name that other tools use in that same place, such as a family."""
    return BY_PLACE.get("link" if place.endswith(" link") else place, {}).get(name)


def anywhere(name: str) -> str | None:
    name = _MODULE.sub("", name)
    found = (belongs + table[name] for table, belongs in _ANYWHERE if name in table)
    return next(found, FUNCTIONS.get(name.rpartition(".")[2]))  # A method, as in `x.shift`.


def statement(name: str) -> str | None:
    """For a call that makes a whole line of a script."""
    name = _MODULE.sub("", name)
    return MODELS.get(name) or STEPS.get(name) or CRITERIA.get(name)


def option(name: str, known: Collection[str] = (), owner: str = "") -> str | None:
    """`known` are the options that the statement or function `owner` does take."""
    if advice := BY_OWNER.get(owner, {}).get(name):
        return advice
    ours = [each for each in SYNONYMS.get(name, "").split() if each in known]
    return f"write `{ours[0]}`" if ours else ADVICE.get(name)
