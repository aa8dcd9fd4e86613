"""A column against values, for each type of column. Null and NaN pass no comparison."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import ge, gt, le, lt
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lossgauge.arrays import Mask
from lossgauge.errors import UsageError
from lossgauge.sources import arrow
from lossgauge.sources.filters.spelled import (
    SpelledSet,
    cannot_order_by_letters,
    order_of,
    spells_something,
)
from lossgauge.sources.filters.typed import ValueRanges, is_typed, ranges_of
from lossgauge.sources.selection import Bounds
from lossgauge.sources.values.columns import categories, encoded, labels, plain
from lossgauge.sources.values.dates import is_unclear_date
from lossgauge.sources.values.text import PADDING, number

_ORDERINGS = {"<": lt, "<=": le, ">": gt, ">=": ge}
_ARROW_ORDERINGS = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_WRITE_ISO = " Write dates as 2025-03-31 or 2025-03."


class Value(NamedTuple):
    text: str
    quoted: bool

    def __str__(self) -> str:
        return "'" + self.text.replace("'", "''") + "'" if self.quoted else self.text


@dataclass(frozen=True)
class Comparison:
    column: str
    operator: str
    values: tuple[Value, ...]
    """Several only with == (any of them) and != (none of them)."""

    def __str__(self) -> str:
        if len(self.values) == 1:
            return f"{self.column} {self.operator} {self.values[0]}"
        word = "in" if self.operator == "==" else "not in"
        return f"{self.column} {word} ({', '.join(map(str, self.values))})"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def orders_by_letters(self) -> bool:
        return self.operator in _ORDERINGS and not self._spelled

    def negated(self) -> Comparison:
        return replace(self, operator=_OPPOSITES[self.operator])

    def check_words(self, names: Sequence[str]) -> None:
        for text, quoted in self.values:
            if not quoted and text in names and number(text) is None:
                raise UsageError(
                    f"In the filter {self}, {text} is also a column. Write '{text}' for the text, "
                    "or use an Arrow expression to compare two columns."
                )

    def mask(self, arrays: Mapping[str, pa.Array], rows: int) -> Mask:
        array = arrays[self.column]
        if not pa.types.is_dictionary(array.type):
            return self._test(plain(array))
        positions, dictionary = encoded(array)
        verdicts = self._test_categories(array)
        if verdicts is None:
            verdicts = self._test(plain(dictionary))
        return np.append(verdicts, False).take(positions)

    def may_match(self, bounds: Mapping[str, Bounds]) -> bool:
        if self.column not in bounds:
            return True
        stored = bounds[self.column].extremes
        extremes = plain(stored)
        if len(stored) == 0 or stored[0].equals(stored[1]):
            return bool(self._test(extremes).any())
        if self.operator == "!=" or not self._follows_order_of(stored):
            return True
        if self.operator != "==":
            return bool(self._test(extremes).any())
        if is_typed(extremes.type):
            return self._ranges(extremes.type).overlaps(extremes)
        least, greatest = extremes.to_pylist()
        return any(least <= text <= greatest for text in self._texts)

    @cached_property
    def _texts(self) -> tuple[str, ...]:
        return tuple(value.text.strip(PADDING) for value in self.values)

    @cached_property
    def _spelled(self) -> list[str]:
        """The values that ask for text to be read. With == and !=, quotes ask for the very text."""
        return [
            text
            for text, value in zip(self._texts, self.values, strict=True)
            if (self.operator in _ORDERINGS or not value.quoted) and spells_something(text)
        ]

    @cached_property
    def _spelled_set(self) -> SpelledSet:
        return SpelledSet(self._spelled)

    def _follows_order_of(self, extremes: pa.Array) -> bool:
        """Statistics order text by its letters and padding, not by what it spells."""
        if not arrow.is_text(extremes.type):
            return is_typed(extremes.type)
        least = extremes[0].as_py()
        return not self._spelled and least[:1] > PADDING and least.isprintable()

    def _test(self, values: pa.Array) -> Mask:
        if pa.types.is_null(values.type):
            return np.zeros(len(values), bool)
        if is_typed(values.type):
            return self._ranges(values.type).test(self.operator, values)
        if arrow.is_text(values.type):
            return self._test_spelled(values) if self._spelled else self._test_letters(values)
        if self.operator in _ORDERINGS or values.type.num_fields:
            raise self._misfit(values.type)
        return self._test_letters(arrow.from_texts(labels(values)))

    def _ranges(self, kind: pa.DataType) -> ValueRanges:
        if (ranges := ranges_of(self._texts, kind)) is None:
            raise self._misfit(kind)
        return ranges

    def _misfit(self, kind: pa.DataType) -> UsageError:
        advice = _WRITE_ISO if any(map(is_unclear_date, self._texts)) else ""
        return UsageError(
            f"The filter {self} does not fit column {self.column!r}, "
            f"which holds {arrow.type_name(kind)}.{advice}"
        )

    def _test_letters(self, texts: pa.Array) -> Mask:
        wanted = arrow.from_texts(self._texts).cast(texts.type)
        if self.operator not in _ORDERINGS:
            found = arrow.to_mask(pc.is_in(texts, value_set=wanted))
            return found if self.operator == "==" else arrow.to_mask(texts.is_valid()) & ~found
        bound, least = self._texts[0], pc.min(texts).as_py()
        if least is not None and cannot_order_by_letters(least, bound):
            raise UsageError(
                f"In the filter {self}, {self.values[0]} is no clear date.{_WRITE_ISO}"
            )
        return arrow.to_mask(_ARROW_ORDERINGS[self.operator](texts, wanted[0]))

    def _test_spelled(self, texts: pa.Array) -> Mask:
        positions, dictionary = encoded(texts)
        distinct = dictionary.to_pylist()
        if self.operator in _ORDERINGS:
            verdicts = [bool(text) and self._is_in_order(text) for text in distinct]
        else:
            exact, spelled = set(self._texts), self._spelled_set
            wanted = self.operator == "=="
            verdicts = [(text in exact or text in spelled) == wanted for text in distinct]
        return np.array([*verdicts, False]).take(positions)

    def _is_in_order(self, text: str) -> bool:
        if (order := order_of(text, self._texts[0])) is None:
            advice = " It is no clear date. Store dates as dates, or as 2025-03-31."
            raise UsageError(
                f"The filter {self} cannot compare {text!r} with it."
                + (advice if is_unclear_date(text) else "")
            )
        return bool(_ORDERINGS[self.operator](order, 0))

    def _test_categories(self, array: pa.DictionaryArray) -> Mask | None:
        """The verdict on each of the ordered categories; None where their order does not decide."""
        if self.operator not in _ORDERINGS or is_typed(array.type.value_type):
            return None
        names, bound = categories(array), self._texts[0]
        if bound in names:
            return np.array(_ORDERINGS[self.operator](np.arange(len(names)), names.index(bound)))
        if names and not self._spelled:
            raise UsageError(
                f"In the filter {self}, {bound!r} is none of the ordered categories of"
                f" {self.column!r}: {', '.join(map(str, names))}."
            )
        return None
