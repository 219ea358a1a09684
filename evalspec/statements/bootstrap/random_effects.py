"""How a model with random effects is resampled. Drawing its rows singly would hide its groups."""

from evalspec.arrays import is_nested
from evalspec.errors import EvalspecError, Span, listed
from evalspec.resampling.samples import Rows
from evalspec.resampling.schemes import SCHEMES
from evalspec.statements.random_groups import RandomGroups


def outermost(groupings: list[RandomGroups], rows: Rows) -> RandomGroups | None:
    """The grouping that holds all the others, and any declared groups. Crossed ones have none."""
    inner = [each.of_row for each in groupings]
    inner += [] if rows.declared_groups is None else [rows.declared_groups]
    return next((o for o in groupings if all(is_nested(each, o.of_row) for each in inner)), None)


def knows_groups(groupings: list[RandomGroups], rows: Rows) -> bool:
    """Whether responses drawn from the model would be alike within any declared groups."""
    groups = rows.declared_groups
    return groups is None or any(is_nested(groups, each.of_row) for each in groupings)


def default_scheme(
    groupings: list[RandomGroups], rows: Rows, usual: str, fewest: int, span: Span
) -> str:
    """`usual` is the default for the declared structure alone."""
    if rows.times is not None and all(is_nested(each.of_row, rows.times) for each in groupings):
        return usual  # Blocks of time keep these groups whole.
    outer = outermost(groupings, rows)
    if outer and outer.of_row.max() + 1 >= fewest:
        return "groups"
    if outer is None and rows.times is not None and rows.declared_groups is None:
        message = "crossed effects are resampled from the model, which would ignore `time`"
        raise EvalspecError(message, span, "remove `time`, or declare the `group` to draw whole")
    return "parametric" if rows.times is None and knows_groups(groupings, rows) else usual


def check_scheme(name: str, groupings: list[RandomGroups], rows: Rows, span: Span) -> None:
    scheme = SCHEMES[name]
    has_units = rows.declared_groups is not None or outermost(groupings, rows)
    keeps_them = scheme.simulates or "time" in scheme.respects or (scheme.respects and has_units)
    if not keeps_them:
        labels = listed([f"`{each.label}`" for each in groupings])
        message = f"`{name}` would break up the groups of the random effects of {labels}"
        raise EvalspecError(message, span, "leave `by` out, or write `by parametric`")
