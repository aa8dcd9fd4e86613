"""The conditions of a filter other than comparisons: null tests, patterns, `and` and `or`."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lossgauge.arrays import Mask
from lossgauge.sources import arrow
from lossgauge.sources.filters.comparison import Comparison, Value
from lossgauge.sources.selection import Bounds, Filter, filtered_names
from lossgauge.sources.values.columns import encoded, labels, plain


class Condition(Filter, Protocol):
    """A filter that was written as text."""

    def negated(self) -> Condition:
        """SQL's `not`: a row that is undecided for a missing value passes neither."""


@dataclass(frozen=True)
class Flag(Comparison):
    """A column alone. It is `column > false`, which, unlike `==`, refuses any other text."""

    operator: str = ">"
    values: tuple[Value, ...] = (Value("false", quoted=False),)

    def __str__(self) -> str:
        return self.column if self.operator == ">" else f"not {self.column}"

    def check_words(self, names: Sequence[str]) -> None:
        """No value was written."""


@dataclass(frozen=True)
class _OnOneColumn:
    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def check_words(self, names: Sequence[str]) -> None:
        """It has no value that could be a column."""


@dataclass(frozen=True)
class NullTest(_OnOneColumn):
    wants_null: bool

    def __str__(self) -> str:
        return f"{self.column} is null" if self.wants_null else f"{self.column} is not null"

    def negated(self) -> NullTest:
        return replace(self, wants_null=not self.wants_null)

    def mask(self, arrays: Mapping[str, pa.Array], rows: int) -> Mask:
        missing = pc.is_null(arrow.decoded(arrays[self.column]), nan_is_null=True)
        return arrow.to_mask(missing if self.wants_null else pc.invert(missing))

    def may_match(self, bounds: Mapping[str, Bounds]) -> bool:
        if (known := bounds.get(self.column)) is None:
            return True
        if not self.wants_null:
            return len(known.extremes) > 0
        return known.nulls or pa.types.is_floating(known.extremes.type)  # Statistics ignore NaN.


@dataclass(frozen=True)
class Like(_OnOneColumn):
    """In the pattern, `%` stands for any text and `_` for any one character."""

    word: str
    """`like`, or `ilike` to ignore case."""
    pattern: Value
    wants_match: bool = True

    def __str__(self) -> str:
        word = self.word if self.wants_match else f"not {self.word}"
        return f"{self.column} {word} {self.pattern}"

    def negated(self) -> Like:
        return replace(self, wants_match=not self.wants_match)

    def mask(self, arrays: Mapping[str, pa.Array], rows: int) -> Mask:
        positions, dictionary = encoded(arrays[self.column])
        is_text = arrow.is_text(dictionary.type)
        texts = plain(dictionary) if is_text else arrow.from_texts(labels(dictionary))
        pattern = self.pattern.text.replace("\\", "\\\\")  # Arrow would take it for an escape.
        found = pc.match_like(texts, pattern, ignore_case=self.word == "ilike")
        verdicts = arrow.to_mask(found if self.wants_match else pc.invert(found))
        return np.append(verdicts, False).take(positions)

    def may_match(self, bounds: Mapping[str, Bounds]) -> bool:
        return True


class _OfMembers:
    members: tuple[Filter, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(filtered_names(self.members))

    def check_words(self, names: Sequence[str]) -> None:
        for member in self.members:
            member.check_words(names)


@dataclass(frozen=True)
class Combination(_OfMembers):
    word: str
    members: tuple[Condition, ...]

    def __str__(self) -> str:
        return "(" + f" {self.word} ".join(map(str, self.members)) + ")"

    def negated(self) -> Combination:
        opposites = tuple(member.negated() for member in self.members)
        return Combination("or" if self.word == "and" else "and", opposites)

    def mask(self, arrays: Mapping[str, pa.Array], rows: int) -> Mask:
        masks = (member.mask(arrays, rows) for member in self.members)
        return reduce(operator.and_ if self.word == "and" else operator.or_, masks)

    def may_match(self, bounds: Mapping[str, Bounds]) -> bool:
        verdicts = (member.may_match(bounds) for member in self.members)
        return all(verdicts) if self.word == "and" else any(verdicts)


@dataclass(frozen=True)
class TruthTest(_OfMembers):
    """Whether all the members hold. Unlike `not`, it leaves no row undecided."""

    members: tuple[Filter, ...]
    wants_true: bool

    def __str__(self) -> str:
        words = "is true" if self.wants_true else "is not true"
        return f"({' and '.join(map(str, self.members))}) {words}"

    def negated(self) -> TruthTest:
        return replace(self, wants_true=not self.wants_true)

    def mask(self, arrays: Mapping[str, pa.Array], rows: int) -> Mask:
        masks = (member.mask(arrays, rows) for member in self.members)
        holds = reduce(operator.and_, masks, np.ones(rows, bool))
        return holds if self.wants_true else ~holds

    def may_match(self, bounds: Mapping[str, Bounds]) -> bool:
        return True
