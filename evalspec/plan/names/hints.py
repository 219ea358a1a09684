"""Messages for first mistakes, most of which are R's or Python's way of saying something."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from evalspec.errors import EvalspecError, Span, listed, suggest
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written
from evalspec.tables import loose

_MOST_COMPARED = 20_000  # Finding the nearest among more levels would take seconds.
_FUNCTIONS = {
    "as.factor": "write `factor(x)`",
    "relevel": 'write `factor(x, ref = "level")`',
    "as.numeric": 'to read a column as numbers, add `with numbers = ["x"]` to `data`',
    "as.Date": 'write a date in quotes alone, as in `date > "2024-01-31"`',
    "minimum": "write `pmin(a, b)`",
    "maximum": "write `pmax(a, b)`",
    "power": "write `x^2`, or in a formula `I(x^2)`",
    "pow": "write `x^2`, or in a formula `I(x^2)`",
    "percentile": "write `quantile(x, 0.9)`",
    "IQR": "write `quantile(x, 0.75) - quantile(x, 0.25)`",
    "weighted.mean": "write `sum(w * x) / sum(w)`",
    "qlogis": "write `logit(p)`",
    "expit": "write `plogis(x)`",
    "ordered": 'write `factor(x, levels = ["low", "high"])`',
    "nrow": "write `count()`",
    "wday": "write `weekday(date)`",
    "lead": "put the `lag` on the other columns instead",
    "week": "a date has a `year`, a `month` and a `weekday`",
    "interaction": "write `a:b`",
    "is.na": "write `is_missing(x)`",
    "isna": "write `is_missing(x)`",
    "c": "write a list as `[1, 2, 3]`",
    "ln": "write `log(x)`",
    "std": "write `sd(x)`",
    "avg": "write `mean(x)`",
    "average": "write `mean(x)`",
    "corr": "write `cor(x, y)`",
    "len": "to count rows, write `count(x)`; a spec runs no Python",
    "length": "write `count(x)`",
    "n": "write `count()`",
    "if_else": "write `ifelse(condition, yes, no)`",
    "where": "write `ifelse(condition, yes, no)`",
    "rnorm": "write `normal(mean, sd)`: it draws one value for each row",
    "runif": "write `uniform(low, high)`",
    "rbinom": "write `bernoulli(p)`",
    "rpois": "write `poisson(rate)`",
    "s": "for a smooth curve, write `ns(x, 4)`",
    "cr": "for a natural spline, write `ns(x, 4)`",
    "shift": "write `lag(x, k)`",
    "standardize": "write `scale(x)`",
    "center": "write `I(x - mean(x))`",
    "Q": "put a name with spaces or signs in backticks",
    "cbind": "for successes out of trials, write `(successes / trials) ~ … as binomial "
    "with weights = trials`",
    "lm": "write the formula alone: `fit y ~ x`",
    "glm": "write the formula and then the family: `fit y ~ x as binomial`",
    "step": "write `stepwise(terms)`",
    "glmnet": "write `lasso(terms)`, `ridge(terms)` or `enet(terms)`",
    "regsubsets": "write `best_subset(terms, k)`",
}
_NAMES = {
    "True": "write `true`",
    "False": "write `false`",
    "T": "write `true`",
    "F": "write `false`",
    **dict.fromkeys(
        ["NA", "NaN", "NULL", "null", "None", "np.nan"],
        "`is_missing(x)` tests for a missing value, and `ifelse(condition, NA, x)` makes one",
    ),
}
CRITERIA = {
    "AIC": "write `aic`",
    "loocv": "write `loo`",
    **dict.fromkeys(["kfold", "KFold", "StratifiedKFold", "vfold_cv"], "write `cv(k)`"),
    "TimeSeriesSplit": "write `cv(k) with time = column`",
    "GroupKFold": "write `cv(k) with group = column`",
    "r2": "write `adj_r2`, or `cv(metric = r2)`",
}
FAMILIES = {
    "normal": "write `gaussian`",
    "linear": "write `gaussian`",
    "logit": "write `binomial`",
    "probit": "write `binomial(probit)`",
    "quasipoisson": "for overdispersed counts, write `negbin`",
    "nb": "write `negbin`",
    "coxph": "write `Surv(time, event) ~ …`, and no `as`",
    "polr": "write `ordinal`",
    "median": "write `quantile(0.5)`",
    "rq": "write `quantile(0.5)`",
    "zeroinfl": "write `zip` or `zinb`",
}


def unknown_column(name: nodes.Name, table: str, names: Sequence[str]) -> EvalspecError:
    by_key = {loose(each): each for each in names}
    if name.text in _NAMES:
        hint = _NAMES[name.text]
    elif name.text[-1:] in ("²", "³"):
        hint = "write a power as `poly(x, 2)` or `I(x^2)`"
    elif close := get_close_matches(loose(name.text)[:200], by_key, n=1):
        hint = f"did you mean `{by_key[close[0]]}`?"
    elif names:
        hint = suggest(name.text, names, "it has")
        before = name.span.source.text[max(0, name.span.start - 9) : name.span.start].rstrip()
        if before.endswith(("==", "!=")):
            hint = f'text goes in quotes: "{name.text}"'
    else:
        hint = f"make it first, as in `let {name.text} = normal(0, 1)`"
    return EvalspecError(f"no column named `{name.text}` in {table}", name.span, hint)


class UnknownFunctionError(EvalspecError):
    """Its hint needs every word of the language, and only the session has those."""

    def __init__(self, name: nodes.Name, statistics: Iterable[str]) -> None:
        super().__init__(f"unknown function `{name.text}`", name.span)
        self._name, self._statistics = name.text, tuple(statistics)

    def explained(self, words: Mapping[str, tuple[str, ...]]) -> EvalspecError:
        """The error with its way out. `words` are those of each vocabulary."""
        name, among_terms = self._name, words["terms"] + words["procedures"]
        if name in among_terms:
            hint = "it can stand only among the terms of a formula, not inside arithmetic"
            return EvalspecError(f"`{name}` is not a function of numbers", self.span, hint)
        if name in words["criteria"]:
            hint = f"put it after the formula: `compare y ~ x by {name}`"
            return EvalspecError(f"`{name}` is a criterion, not a function", self.span, hint)
        last = name.rpartition(".")[2]  # Of `np.log`, or of `x.mean`.
        nearest = suggest(
            last, [*words["functions"], *among_terms, *self._statistics], "functions include"
        )
        return EvalspecError(
            self.message, self.span, _FUNCTIONS.get(name) or _FUNCTIONS.get(last) or nearest
        )


def absent_values(texts: Sequence[str], levels: Sequence[str], span: Span) -> Note | None:
    """For text that a column never holds. One that is off only by its case is an error."""
    known = set(levels)
    if not (absent := [text for text in texts if text not in known]):
        return None
    unnamed = {level.casefold(): level for level in sorted(known.difference(texts))}
    for text in absent:
        if meant := unnamed.get(text.strip().casefold()):
            raise EvalspecError(f"no row has the value `{text}`", span, f"did you mean `{meant}`?")
    values = listed([f"`{text}`" for text in absent], last="or")
    advice = suggest(absent[0], levels[:_MOST_COMPARED], "the values are")
    stop = "" if advice.endswith("?") else "."
    return Note("value-absent", f"No row has the value {values}; {advice}{stop}")


def misplaced(node: Node) -> EvalspecError:
    """For syntax that has no meaning in arithmetic."""
    match node:
        case nodes.Chain(("~=",)):
            hint = "`~=` belongs in `expect`; write `==`, or `!=` for unequal"
        case nodes.Chain():
            hint = "`:` makes an interaction of terms; write `*` for a product, `1..5` for a range"
        case nodes.Dot() | nodes.NameRange():
            hint = "it stands for several columns, which only a formula's terms can take"
        case nodes.Random(bars):
            hint = f"write `or`; `{bars}` makes a random effect among a formula's terms"
        case nodes.Filtered():
            hint = "`where` filters a summary, as in `mean(x where y > 0)`"
        case nodes.Keyword():
            hint = "`==` compares two values"
        case nodes.Formula():
            hint = "a formula belongs after `fit` or `compare`"
        case _:
            hint = "ranges, lists and alternatives make candidates in the formulas of `compare`"
    return EvalspecError(f"`{written(node)[:80]}` has no single value here", node.span, hint)
