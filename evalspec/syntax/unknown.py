"""The way out of a word that means nothing where it stands."""

from collections.abc import Collection, Mapping

from evalspec.errors import EvalspecError, slip_for, suggest
from evalspec.syntax import foreign, nodes

# Where each kind of our own words belongs.
_BELONGS = {
    "terms": "it can stand only among the terms of a formula, not inside arithmetic",
    "procedures": "it makes the right-hand side of a formula, as in `y ~ {name}(…)`",
    "criteria": "it is a criterion: put it after the formula, as in `compare y ~ x by {name}`",
    "metrics": "it is a metric: write `cv(metric = {name})`",
    "families": "it is a family: write `as {name}` after the formula",
    "schemes": "it is a scheme: write `by {name}` in a `bootstrap`",
    "statements": "it starts a statement of its own",
}
# Places that hold the large vocabularies. The choices of one argument are simply listed.
_OPEN_PLACES = ("function", "statistic", "family", "criterion", "metric", "scheme")


class UnknownWordError(EvalspecError):
    """Its best hint needs every word of the language, and only the planner has those."""

    def __init__(self, name: nodes.Name, place: str, known: Collection[str]) -> None:
        super().__init__(f"unknown {place} `{name.text}`", name.span)
        self._name, self._place, self._known = name.text, place, tuple(known)

    def explained(self, words: Mapping[str, tuple[str, ...]]) -> EvalspecError:
        """The error with its way out. `words` are those of each vocabulary."""
        name, known, message = self._name, self._known, self.message
        hint = foreign.in_place(name, self._place)
        if self._place == "function":
            known = (*words["functions"], *words["terms"], *words["procedures"], *known)
            message = f"`{name}` is not a function of numbers" if name in known else message
        if not hint and self._place in _OPEN_PLACES:
            places = (_BELONGS[kind].format(name=name) for kind in _BELONGS if name in words[kind])
            is_ours_in_capitals = name.lower() in known and self._place != "function"
            hint = next(places, None if is_ours_in_capitals else foreign.anywhere(name))
        last = name.rpartition(".")[2]  # Of `np.log`, or of `x.mean`.
        if not hint and self._place == "function" and last != name and slip_for(last, known):
            hint = suggest(last, known)
        lead = "functions include" if self._place == "function" else "the choices are"
        return EvalspecError(message, self.span, hint or suggest(name, known, lead))
