"""A design, and what it learns from a sample: summaries, knots and levels."""

from collections import ChainMap
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.column import Column
from evalspec.design.bases import BASES, Expansion, Polynomial, Powers, Spline
from evalspec.design.cells import beside_cells
from evalspec.design.imputation import Regressions, complete_terms, regressed_in
from evalspec.design.layout import Layout, lay_out
from evalspec.design.levels import Levels
from evalspec.design.terms import Factor, Shape, Special, Term
from evalspec.design.unbuilt import if_costly, unbuilt_terms
from evalspec.errors import FitError
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values, evaluate, learn
from evalspec.factored import beside
from evalspec.resampling.samples import Sample


@dataclass(frozen=True, eq=False)
class Design:
    """Terms, with the values of their inputs on the rows of one statement."""

    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Factor, ...]
    inputs: Values = field(repr=False)
    # Bases, knots, scales and levels to keep, so that coefficients mean the same in any sample.
    frozen: "Encoding | None" = field(default=None, repr=False)
    specials: tuple[Special, ...] = ()
    # The terms as first written. `impute` predicts from them all, whichever a search then keeps.
    formula: tuple[Term, ...] = field(default=(), repr=False)
    standardised: bool = False  # Its coefficients are those of its matrix's columns, as they are.

    def __post_init__(self) -> None:
        vars(self)["formula"] = self.formula or self.terms

    @cached_property
    def key(self) -> object:
        """Equal for equal designs of one statement."""
        terms = tuple((term.label, term.key) for term in self.terms)
        offsets = tuple(offset.key for offset in self.offsets)
        specials = tuple(special.label for special in self.specials)
        filling = self.filling and (self.filling.others.key, tuple(self.filling.keys))
        kind = self.intercept, self.frozen is not None, self.standardised
        # A frozenset remembers its hash, which matters with thousands of terms.
        return frozenset([(terms, offsets, specials, filling, kind)])

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return tuple({f.key: f for term in self.terms for f in term.factors}.values())

    @cached_property
    def values(self) -> tuple[tree.Expr, ...]:
        """All that it computes, and so all that new rows must supply."""
        if self.filling is None:
            return self._own_values
        return *self._own_values, *self.filling.others.values, *self.filling.means

    @cached_property
    def filling(self) -> "Filling | None":
        """None unless a regression fills some of its gaps."""
        if not regressed_in(self._own_values):
            return None
        terms = (*self.formula, *self.terms)
        means = regressed_in([*(f.value for t in terms for f in t.factors), *self._own_values])
        frozen = self.frozen.filler.others if self.frozen and self.frozen.filler else None
        return Filling(tuple(means), Design(complete_terms(terms), True, (), self.inputs, frozen))

    @cached_property
    def _own_values(self) -> tuple[tree.Expr, ...]:
        special = (factor for each in self.specials for factor in each.factors)
        return tuple(factor.value for factor in (*self.factors, *self.offsets, *special))

    def inside(self, special: Special) -> "Design":
        """The design of a special term's own terms."""
        own = special.terms, special.intercept, special.offsets
        return Design(*own, self.inputs, standardised=self.standardised)

    @cached_property
    def has_all_margins(self) -> bool:
        """Whether the intercept is there, and beside each interaction all that it contains."""
        keys = {term.key for term in self.terms}
        margins = (key - {part} for key in keys if len(key) > 1 for part in key)
        return self.intercept and keys.issuperset(margins)

    @cached_property
    def is_shared(self) -> bool:
        """Whether the matrix built from all rows gives any sample the fit that its own would."""
        if self.frozen:
            return not any(summary.imputes for summary in tree.summaries_in(self.values))
        return all(offset.is_fixed for offset in self.offsets) and all(
            factor.is_fixed or (factor.only_shifts and self.has_all_margins)
            for factor in self.factors
        )

    def learn(self, sample: Sample) -> "Encoding":
        """What these terms learn from the sample. Raises `FitError` where they cannot."""
        kept = self.frozen.lasting_summaries if self.frozen else {}
        filler = None
        if filling := self.filling:
            filler = sample.cache.get(("filler", self.key), lambda: filling.learn(kept, sample))
        fills = filler.fills(self.inputs, len(sample.rows)) if filler else {}
        known = _joined(kept | fills, self.inputs)
        summaries = kept | learn(self._own_values, known, sample.counts, sample.rows.weights)
        known = _joined(summaries | fills, self.inputs)
        for offset in self.offsets:
            _training_values(offset, known, sample)
        if self.frozen:
            return replace(self.frozen, summaries=summaries, filler=filler)
        coders = tuple(self._learn_coder(factor, known, sample) for factor in self.factors)
        return Encoding(self, summaries, coders, filler)

    def _learn_coder(
        self, factor: Factor, known: Values, sample: Sample
    ) -> "Levels | Expansion | None":
        column = _training_values(factor, known, sample)
        if factor.form == "number":
            return None
        counts = sample.pick(sample.counts)
        if factor.form == "category":
            return Levels.learn(column, counts, factor.reference)
        if factor.knots:
            return Spline.around(column.values, factor.knots, natural=factor.form == "ns")
        if factor.raw and not self.has_all_margins:
            return Powers(factor.width)
        return BASES[factor.form].learn(column.values, counts, factor.width)


@dataclass(frozen=True, eq=False)
class Filling:
    """The `means` of a design's `impute`s, which predictions from the `others` replace."""

    means: tuple[tree.Summary, ...]
    others: Design

    @property
    def keys(self) -> list[str]:
        return [mean.key for mean in self.means]

    @cached_property
    def _unbuilt(self) -> dict[Term, int]:
        return unbuilt_terms(self.others)

    def learn(self, kept: dict[str, Column], sample: Sample) -> "Filler":
        known = _joined(kept, self.others.inputs)
        summaries = kept | learn(self.means, known, sample.counts, sample.rows.weights)
        others = self.others.learn(sample)
        values = self.columns(others, summaries, self.others.inputs, len(sample.rows))
        counts = sample.pick(sample.counts)
        found = Regressions.learn(sample.pick(values), values.shape[1] - len(self.means), counts)
        return Filler(self, others, summaries, found)

    def columns(
        self, others: "Encoding", summaries: dict[str, Column], inputs: Values, n: int
    ) -> Floats:
        """The other terms' columns, and then those that have the gaps."""
        known = _joined(summaries, inputs)
        gappy = [np.broadcast_to(evaluate(each.parts[0], known).values, n) for each in self.means]
        sparse = tuple(if_costly(self._unbuilt, n))
        return beside([others.build(inputs, n, sparse).values, np.transpose(gappy)])


@dataclass(frozen=True, eq=False)
class Filler:
    """What a `Filling` has learned from a sample."""

    filling: Filling
    others: "Encoding"
    summaries: dict[str, Column]
    regressions: Regressions

    def fills(self, inputs: Values, n: int) -> dict[str, Column]:
        """A value for each row, to stand for each mean. One that is undefined stays so."""
        found = self.regressions.fills(self.filling.columns(self.others, self.summaries, inputs, n))
        return {
            key: Column("number", own)
            if np.isfinite((mean := self.summaries[key]).values)
            else mean
            for key, own in zip(self.filling.keys, found.T, strict=True)
        }


@dataclass(frozen=True)
class Built:
    """An encoding, applied to some rows."""

    values: Floats
    offset: Floats | None
    unseen: Bools  # Rows with a level that the training sample lacked.


@dataclass(frozen=True, eq=False)
class Encoding:
    design: Design
    summaries: dict[str, Column]
    coders: tuple["Levels | Expansion | None", ...]  # One for each of the design's factors.
    filler: Filler | None = None

    @cached_property
    def lasting_summaries(self) -> dict[str, Column]:
        lasting = (each for each in tree.summaries_in(self.design.values) if not each.imputes)
        return {e.key: self.summaries[e.key] for e in lasting if e.key in self.summaries}

    def build(self, inputs: Values, n: int, sparse: tuple[Term, ...] = ()) -> Built:
        """The columns for any n rows. A row whose values are not all finite is NaN.

        If some terms are to be `sparse`, the values are `Factored`.
        """
        known = self._known(inputs, n)
        blocks: list[Floats | Ints] = []
        shapes = list(self._shapes)
        unseen, broken = np.zeros(n, dtype=bool), np.zeros(n, dtype=bool)
        for index, (factor, coder) in enumerate(zip(self.design.factors, self.coders, strict=True)):
            column = _column(factor, known, n)
            if not (finite := np.isfinite(column.values)).all():
                broken |= ~finite
                column = replace(column, values=np.where(finite, column.values, 0))
            if isinstance(coder, Levels):
                blocks.append(coder.codes(column))
                if (novel := blocks[-1] == len(coder.shares)).any():
                    shapes[index] = shapes[index]._replace(shares=tuple(coder.shares))
                    unseen |= novel
            else:
                blocks.append(column.values)
        values: Any = self._lay_out(tuple(shapes), sparse).build(partial(self._expanded, blocks), n)
        values[broken.nonzero()] = np.nan
        if sparse and self.are_of(sparse).any():  # A sample may have but one of the levels.
            used = {at for term in sparse for at in self._positions(term)}
            own = {at: _expand(blocks[at], self.coders[at]) for at in used}
            values = beside_cells(values, self._layout.columns, self.are_of(sparse), own, shapes)
            values = values * np.where(broken, np.nan, 1)[:, None] if broken.any() else values
        offsets = [_column(offset, known, n).values for offset in self.design.offsets]
        return Built(values, np.sum(offsets, axis=0) if offsets else None, unseen & ~broken)

    def column(self, factor: Factor, n: int, inputs: Values | None = None) -> Column:
        """A factor's values on n rows: the statement's own, unless there are `inputs`."""
        return _column(factor, self._known(self.design.inputs if inputs is None else inputs, n), n)

    def _known(self, inputs: Values, n: int) -> Values:
        fills = self.filler.fills(inputs, n) if self.filler else {}
        return _joined(self.summaries | fills, inputs)

    def _expanded(self, factors: list[Any], rows: slice) -> list[Any]:
        """Each factor's codes or columns, for a block of rows."""
        return [_expand(own[rows], coder) for own, coder in zip(factors, self.coders, strict=True)]

    @cached_property
    def _shapes(self) -> tuple[Shape, ...]:
        return tuple(
            Shape(len(coder.shares), True) if isinstance(coder, Levels) else Shape(f.width, False)
            for f, coder in zip(self.design.factors, self.coders, strict=True)
        )

    @property
    def _layout(self) -> Layout:
        """Not kept, since patsy's part of it could not travel to a worker."""
        return self._lay_out(self._shapes)

    def _lay_out(self, shapes: tuple[Shape, ...], skipped: tuple[Term, ...] = ()) -> Layout:
        terms = tuple(map(self._positions, self.design.terms))
        return lay_out(
            self.design.intercept, terms, shapes, frozenset(map(self._positions, skipped))
        )

    def _positions(self, term: Term) -> tuple[int, ...]:
        return tuple(self._position[factor.key] for factor in term.factors)

    @cached_property
    def _position(self) -> dict[object, int]:
        return {factor.key: index for index, factor in enumerate(self.design.factors)}

    def are_of(self, terms: tuple[Term, ...]) -> Bools:
        """Which of the columns belong to these terms."""
        keys = {term.key for term in terms}
        own = [at for at, term in enumerate(self.design.terms) if term.key in keys]
        return np.isin(self.term_of_column, own)

    @cached_property
    def term_of_column(self) -> Ints:
        """Positions in the design's terms; -1 for the intercept."""
        return self._layout.term_of_column

    @cached_property
    def empty_terms(self) -> list[str]:
        """The labels of those that have no column, as a category of one level has none."""
        present = set(self.term_of_column.tolist())
        return [term.label for index, term in enumerate(self.design.terms) if index not in present]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(
            ":".join(self._part_name(*part) for part in parts) or "Intercept"
            for parts in self._layout.columns
        )

    @cached_property
    def meanings(self) -> tuple[object, ...]:
        """Equal for columns that are the same in two designs, whatever their terms are called."""
        factors = self.design.factors
        return tuple(
            frozenset((factors[index].family, part) for index, part in parts)
            for parts in self._layout.columns
        )

    def _part_name(self, index: int, part: int) -> str:
        factor, coder = self.design.factors[index], self.coders[index]
        if isinstance(coder, Levels):
            return f"{factor.label}[{coder.seen.spell(coder.seen.values[part])}]"
        return f"{factor.label}[{part + 1}]" if factor.width > 1 else factor.label

    def columns_of(self, terms: tuple[Term, ...]) -> Ints:
        """The columns of a smaller design. Both must have all their margins."""
        return np.array([0, *(column for term in terms for column in self._columns_of(term))])

    def _columns_of(self, term: Term) -> list[int]:
        if term.key not in self._known_terms:
            limits: dict[object, float] = {
                f.family: f.width if f.form == "poly" else np.inf for f in term.factors
            }
            self._known_terms[term.key] = [
                column
                for column, parts in self._columns_by_families[frozenset(limits)]
                if all(part < limits[family] for family, part in parts)
            ]
        return self._known_terms[term.key]

    @cached_property
    def _known_terms(self) -> dict[object, list[int]]:
        return {}

    @cached_property
    def _columns_by_families(self) -> dict[object, list[tuple[int, list[tuple[object, int]]]]]:
        found: dict[object, list[tuple[int, list[tuple[object, int]]]]] = {
            frozenset(f.family for f in term.factors): [] for term in self.design.terms
        }
        for column, parts in enumerate(self._layout.columns[1:], start=1):
            named: list[tuple[object, int]] = [(self.design.factors[i].family, p) for i, p in parts]
            found[frozenset(family for family, _ in named)].append((column, named))
        return found

    @cached_property
    def to_powers(self) -> Floats | None:
        """Takes coefficients of orthogonal polynomials to those of the `raw` powers asked for."""
        change = None
        for index, (factor, coder) in enumerate(zip(self.design.factors, self.coders, strict=True)):
            if factor.raw and isinstance(coder, Polynomial):
                step = self._to_powers_of(index, coder.powers())
                change = step if change is None else change @ step
        return change

    def _to_powers_of(self, factor: int, powers: Floats) -> Floats:
        columns = self._layout.columns
        position = {frozenset(parts): column for column, parts in enumerate(columns)}
        change = np.eye(len(columns))
        for parts, column in position.items():
            if (degree := dict(parts).get(factor)) is not None:
                margin = parts - {(factor, degree)}
                raised = [position[margin | {(factor, power)}] for power in range(len(powers))]
                change[column, [position[margin], *raised]] = powers[degree]
        return change


def _expand(values: Any, coder: "Levels | Expansion | None") -> Any:
    if isinstance(coder, Levels):
        return values
    return coder.columns(values) if coder else values[:, None]


def _joined(summaries: dict[str, Column], inputs: Values) -> Values:
    return ChainMap(summaries, inputs) if summaries else inputs  # type: ignore[arg-type]


def _column(factor: Factor, known: Values, n: int) -> Column:
    column = evaluate(factor.value, known)
    return column if column.values.ndim else replace(column, values=np.full(n, column.values))


def _training_values(factor: Factor, known: Values, sample: Sample) -> Column:
    column = _column(factor, known, len(sample.rows)).take(sample.present)
    if not (finite := np.isfinite(column.values)).all():
        row = sample.rows.numbers[sample.present][finite.argmin()] + 1
        raise FitError(f"`{factor.label}` is not a finite number in row {row}")
    return column
