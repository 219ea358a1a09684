"""How a `bootstrap` resamples: as it says, or else as the declared structure demands."""

from dataclasses import dataclass, replace

import numpy as np

from evalspec.errors import EvalspecError, Span, counted
from evalspec.plan.names.datasets import Declared, Structure
from evalspec.plan.rows.frame import in_order_of_appearance
from evalspec.plan.rows.setting import Setting, declared
from evalspec.resampling.samplers import Independent, Sampler, SamplerInputs
from evalspec.resampling.samples import Rows
from evalspec.resampling.schemes import SCHEMES, ModelNeed, Scheme
from evalspec.resampling.units import Units
from evalspec.statements.bootstrap import random_effects
from evalspec.statements.bootstrap.statistics import OfColumns, OfModel
from evalspec.statements.random_groups import RandomGroups, random_groups
from evalspec.syntax.arguments import as_call, look_up, match_arguments, whole_number

_FEWEST_UNITS = 5  # Of groups, or of a series. Fewer give too few different resamples.
_GROUP_HINT = "declare `with group = column`, and whole groups are resampled"


@dataclass(frozen=True)
class WrittenScheme:
    name: str
    span: Span
    strata: Declared | None = None
    length: int | None = None  # Of blocks; None leaves it to the data.
    is_default: bool = False


@dataclass(frozen=True)
class Resampling:
    name: str
    strata: str | None
    length: int | None
    noun: str  # What a unit is: a row, a group or a time.
    independent: Independent  # The units, in their strata.
    grouping: str | None = None  # Of the random effects, where its groups are the units.

    @property
    def scheme(self) -> Scheme:
        return SCHEMES[self.name]

    @property
    def label(self) -> str:
        argument = self.strata or self.length
        return f"{self.name}({argument})" if argument else self.name

    def sampler(self, subject: SamplerInputs) -> Sampler:
        return self.scheme.sampler.fitted(self.independent, self.length, subject)


def read_scheme(setting: Setting) -> WrittenScheme:
    structure, given = setting.structure, setting.statement.clause("by")
    if not given:
        name = "groups" if structure.group else "stationary" if structure.time else "rows"
        return WrittenScheme(name, setting.statement.span, is_default=True)
    if len(given) > 1:
        hint = "write a `bootstrap` for each"
        raise EvalspecError("a bootstrap has one scheme", given[1].span, hint)
    call = as_call(given[0], "scheme")
    name, scheme = call.name.text, look_up(call.name, SCHEMES, "scheme")
    _check_structure(name, structure, call.span)
    if scheme.parameter == "column":
        column = match_arguments(call, ["column"])["column"]
        return WrittenScheme(name, call.span, strata=declared(column, setting.binder))
    lengths = match_arguments(call, [], ["length"] if scheme.parameter else [])
    length = whole_number(lengths["length"], "a block's length") if lengths else None
    return WrittenScheme(name, call.span, length=length)


def _check_structure(name: str, structure: Structure, span: Span) -> None:
    scheme = SCHEMES[name]
    if structure.time and structure.group and scheme.respects:
        return  # A panel can be drawn by its groups or in blocks of time, but not by both.
    is_series = structure.time and (scheme.simulates or not structure.group)
    if structure.time and is_series and "time" not in scheme.respects and not scheme.needs_group:
        message = f"`{name}` would ignore the order of `time = {structure.time.label}`"
        hint = "leave `by` out for stationary blocks, or write `by blocks(length)`"
        raise EvalspecError(message, span, hint)
    if structure.group and "group" not in scheme.respects and not scheme.simulates:
        message = f"`{name}` would break up the groups of `group = {structure.group.label}`"
        raise EvalspecError(message, span, "leave `by` out, and whole groups are resampled")


def bind_resampling(written: WrittenScheme, statistics: OfColumns | OfModel) -> Resampling:
    rows, span = statistics.frame.rows, written.span
    noun, units = "row", Units(len(rows))
    groupings = (
        random_groups([statistics.entry], statistics.frame)
        if isinstance(statistics, OfModel)
        else []
    )
    written = _for_these_rows(written, groupings, rows)
    scheme, outer = SCHEMES[written.name], random_effects.outermost(groupings, rows)
    groups = outer.of_row if outer else rows.declared_groups
    if scheme.needs_group and groups is None:
        raise EvalspecError("no `group` is declared", span, _GROUP_HINT)
    if groups is not None and "group" in scheme.respects:
        noun, units = "group", Units.labelled(groups)
    elif rows.times is not None and rows.times[-1] + 1 < len(rows):
        noun, units = "time", Units.labelled(rows.times)
    fewest = 2 if noun == "row" and scheme.is_independent else _FEWEST_UNITS
    if units.count < fewest:
        message = f"resampling needs at least {fewest} {noun}s, and the data has {units.count}"
        hint = "to keep each one's size in every resample, write `by strata(…)` in place of `group`"
        raise EvalspecError(message, span, hint if noun == "group" else "use more rows")
    if written.length and written.length >= units.count:
        message = f"blocks of {written.length:,} are too long for {counted(units.count, noun)}"
        raise EvalspecError(
            message, span, f"write `by {written.name}` to let the data set the length"
        )
    if scheme.needs_model:
        _check_model(written, scheme.needs_model, statistics)
    independent = Independent.of(units)
    if written.strata:
        independent = _stratified(units, written.strata, statistics, noun, span)
    strata = written.strata.label if written.strata else None
    grouping = outer.label if outer and noun == "group" else None
    return Resampling(written.name, strata, written.length, noun, independent, grouping)


def _for_these_rows(
    written: WrittenScheme, groupings: list[RandomGroups], rows: Rows
) -> WrittenScheme:
    """Settles a default, and refuses a scheme that the model's random effects do not suit."""
    name = written.name
    if written.is_default:
        if rows.panel_groups is not None and rows.panel_groups.max() + 1 < _FEWEST_UNITS:
            name = "stationary"
        if groupings:
            name = random_effects.default_scheme(groupings, rows, name, _FEWEST_UNITS, written.span)
    if SCHEMES[name].simulates and not random_effects.knows_groups(groupings, rows):
        message = f"`{name}` would break up the groups of `group`, which the model does not know"
        hint = "leave `by` out, and whole groups are resampled; or add their random intercept"
        raise EvalspecError(message, written.span, hint)
    if groupings:
        random_effects.check_scheme(name, groupings, rows, written.span)
    return replace(written, name=name)


def _check_model(written: WrittenScheme, need: ModelNeed, statistics: OfColumns | OfModel) -> None:
    if isinstance(statistics, OfColumns):
        message = f"`{written.name}` needs a formula, {need.use}"
        raise EvalspecError(message, written.span, "leave `by` out, to resample rows")
    what = statistics.entry.recipe.noun and f"a {statistics.entry.outcome.description}"
    what = what or statistics.entry.response.outcome.family
    if need.offer not in statistics.entry.offers:
        message = f"`{written.name}` is for {need.models}, and this is {what}"
        raise EvalspecError(message, written.span, "leave `by` out, to resample rows")


def _stratified(
    units: Units, strata: Declared, statistics: OfColumns | OfModel, noun: str, span: Span
) -> Independent:
    labels = in_order_of_appearance(statistics.frame.column(strata.value).values)
    stratified = Independent.of(units, labels)
    if (strays := stratified.strata[stratified.units.of(np.arange(len(labels)))] != labels).any():
        place = statistics.frame.locate(int(strays.argmax()))
        message = f"`{strata.label}` differs within the group of {place}, so strata would split it"
        raise EvalspecError(message, span, "leave `by` out, and whole groups are resampled")
    if 2 * (stratified.sizes == 1).sum() > units.count:
        message = f"most {noun}s are alone in their stratum of `{strata.label}`, and cannot vary"
        raise EvalspecError(message, span, "stratify by a column of a few categories")
    return stratified
