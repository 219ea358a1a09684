"""A candidate for every family, learner and procedure that is registered, and a table for them.

A new record is tested without a line here, unless it needs a response or terms of its own.
"""

from typing import NamedTuple

from tables_for_models import simulated

from evalspec.families.table import FAMILIES
from evalspec.learners.table import LEARNERS
from evalspec.plan.recipes.procedures import PROCEDURES

TABLE = simulated(seed=5, n=120).assign(
    chance=lambda table: table.x.rank() / 121,
    guess=lambda table: (table.x > 0).map({True: "p", False: "q"}),
    fold=lambda table: table.fold % 3,
)
TERMS = "ns(x, 2) + impute(gappy) + kind"  # Each learns something, and so could leak.
RESPONSES = {
    "number": "y",
    "positive": "amount",
    "count": "count",
    "binary": "event",
    "classes": "label",
}
PREDICTED = {"numbers": "y", "two classes": "event", "more classes": "label"}
VALUES = {"whole number": "2", "positive number": "0.5", "share": "0.7"}


class Candidate(NamedTuple):
    response: str
    side: str
    clauses: str = ""

    def __str__(self):
        return f"{self.response} ~ {self.side} {self.clauses}".strip()


# Those that the rules below would write wrongly, or too slowly, by the record's name.
OWN = {
    "choose": [Candidate("y", f"choose({{{TERMS}, z}}, by = cv(2))")],
    "average": [Candidate(y, f"average({{{TERMS}, z}})") for y in PREDICTED.values()],
    "boost": [
        Candidate("y", f"boost({TERMS}, rate = 0.8, depth = 1)"),
        *(Candidate(y, f"boost({TERMS}, 3)") for y in ("event", "label")),
    ],
    "qda": [Candidate(y, "qda(scale(x) + impute(gappy))") for y in ("event", "label")],
    "cox": [
        Candidate("Surv(amount, event)", side)
        for side in (TERMS, "x + z + strata(kind)", "forward(x + z) + strata(kind)")
    ],
    "ordinal": [
        Candidate('factor(label, levels = ["r", "p", "q"])', side, f"as ordinal({link})")
        for side, link in [(TERMS, "logit"), ("x + kind", "probit"), ("top(x + z, 1)", "cloglog")]
    ],
    "zip": [Candidate("count", f"{TERMS} + zero(scale(x))", "as zip")],
    "zinb": [Candidate("count", "x + kind", "as zinb")],
    "given": [
        *(Candidate(y, "given(chance)") for y in ("y", "event")),
        Candidate("label", "given(guess)"),
    ],
    "top": [Candidate("y", f"top({TERMS}, 2)")],
    "forest": [Candidate(y, f"forest({TERMS}, trees = 4)") for y in PREDICTED.values()],
}
MIXED = [
    Candidate("y", f"{TERMS} + (scale(x) | g)"),
    Candidate("event", "x + (1 | g) + (1 | kind)"),
    Candidate("count", "x + (z || g)", "as negbin"),
]


ADDITIVE = [
    Candidate("y", "s(scale(x), k = 6) + s(z) + impute(gappy) + kind"),
    Candidate("event", "s(x, k = 5) + kind"),
    Candidate("count", "s(x) + z", "as negbin"),
    Candidate("amount", "s(impute(gappy), k = 4) + forward(x + z)", "as gamma"),
    Candidate("y", "ns(x, 2) + impute(gappy) + absorb(g + kind)"),
    Candidate("count", "x + kind + absorb(g)", "as poisson"),
]
# They need `time`, and so are not among `CANDIDATES`.
SERIES = [
    "naive()",
    "snaive()",
    "drift()",
    "arima(1, 0, 0) + seasonal(0, 1, 0)",
    "ets()",
]


def _required(arguments):
    required = (each for each in arguments if each.how == "required")
    return [each.choices[0] if each.choices else VALUES[each.kind] for each in required]


def _of_family(family):
    call = f"{family.name}({', '.join(_required(family.arguments))})".removesuffix("()")
    # Fixed terms take the paths that share work between samples, and learned ones do not.
    uses = [(TERMS, call), ("x + z + kind", call)]
    for argument in family.arguments:
        uses += [("x + z", f"{family.name}({argument.name} = {c})") for c in argument.choices[1:]]
    return [Candidate(RESPONSES[family.response], side, f"as {own}") for side, own in uses]


def _of_learner(kind):
    inside = [TERMS, *_required(kind.arguments)]
    return [Candidate(PREDICTED[each], f"{kind.name}({', '.join(inside)})") for each in kind.suits]


def _of_procedure(name):
    return [Candidate("y", f"{name}({TERMS})"), Candidate("event", f"{name}(x + z + kind)")]


CANDIDATES = [
    *(each for name, record in FAMILIES.items() for each in OWN.get(name) or _of_family(record)),
    *(each for name, record in LEARNERS.items() for each in OWN.get(name) or _of_learner(record)),
    *MIXED,
    *ADDITIVE,
    *(each for name in PROCEDURES for each in OWN.get(name) or _of_procedure(name)),
]
