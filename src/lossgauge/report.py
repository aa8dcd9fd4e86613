"""What `evaluate` returns."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from lossgauge.errors import UsageError, suggest
from lossgauge.tables import Tables


class Report(Tables):
    """The figures of one evaluation, as `pyarrow.Table` attributes."""

    @property
    def models(self) -> list[str]:
        return list(self.settings["options"]["predicted"])

    def value(
        self, metric: str, model: str | None = None, segment: str | None = None, level: Any = None
    ) -> float | None:
        """One figure: of the whole portfolio, or of a `level` of a `segment`. None if undefined.

        `model` is optional where there is one. With a `segment`, no `level` means the rows whose
        key is missing.
        """
        from lossgauge.sources.keys import Key

        if model is None and len(self.models) > 1:
            raise UsageError(f"Name one of the models: {', '.join(self.models)}.")
        wanted = {
            "metric": metric,
            "model": self.models[0] if model is None else model,
            "segment": segment,
            "level": None if level is None else Key("").label(level),
        }
        rows = self.metrics
        for column, text in wanted.items():
            rows = _matching(rows, column, text)
        found: float | None = rows["value"][0].as_py()
        return found


def _matching(table: pa.Table, column: str, text: str | None) -> pa.Table:
    import pyarrow.compute as pc

    from lossgauge.sources.arrow import from_texts

    rows = table.filter(pc.is_in(table[column], from_texts([text])))
    if not len(rows):
        known = [each for each in pc.unique(table[column]).to_pylist() if each is not None]
        listed = ", ".join(known[:20]) + ", ..." * (len(known) > 20)
        raise UsageError(
            f"The report has no {column} {text!r}.{suggest(text or '', known)}"
            f" It has: {listed or 'none'}."
        )
    return rows
