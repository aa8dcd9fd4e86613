"""The passes and the tables of `lossgauge.impact`, which compares two models without an outcome."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from lossgauge.analyses.impact import (
    EDGES,
    ONE_WAY,
    OUTCOMES,
    TOTALS,
    Changes,
    total_columns,
    total_sums,
)
from lossgauge.analyses.one_way import factor_columns
from lossgauge.analyses.rebasing import Rebasing
from lossgauge.analyses.totals import Excluded, Totals
from lossgauge.definitions.domains import NON_NEGATIVE, POSITIVE
from lossgauge.errors import DataError
from lossgauge.options import Options, Runtime
from lossgauge.scoring.analysis import Analysis
from lossgauge.scoring.assembly import TableColumns, by_level, table_of
from lossgauge.scoring.emptiness import require_rows
from lossgauge.scoring.plan import Grouping, Plan
from lossgauge.scoring.requests import Request
from lossgauge.scoring.results import Results
from lossgauge.scoring.run import scoring
from lossgauge.sources.base import Source
from lossgauge.tables import schema

_BOUNDS = {
    "current": (POSITIVE, "A change is relative to the current model, which must be above zero."),
    "proposed": (NON_NEGATIVE, "No price falls by more than all of it."),
}
_CHANGES = schema(f"lower upper {TOTALS} {OUTCOMES}")


def reprice(
    source: Source,
    options: Options,
    runtime: Runtime,
    edges: tuple[float, ...] | None,
    *,
    rebase: bool,
) -> tuple[dict[str, pa.Table], Plan]:
    """The tables, and the plan with its bands. The models are named `current` and `proposed`."""
    plan = replace(Plan.of(options, source.column_names), prediction_bounds=_BOUNDS)
    rebasing = {}
    if rebase:
        factor = rebasing[options.models["proposed"]] = _rebasing(source, plan, runtime)
        scaled = {"proposed": plan.predictions["proposed"] * factor}
        plan = replace(plan, predictions={**plan.predictions, **scaled})
    analysis = _Repricing(edges or EDGES)
    with scoring(source, plan.with_factors(source), [analysis], runtime) as scores:
        require_rows(scores, source)
        whole, *factors = scores.results
        levels = [by_level(ONE_WAY, [factor_columns(f) | _totals(f)], f) for f in factors]
        tables = {
            "changes": table_of(_CHANGES, analysis.changes(scores.plan).columns(whole)),
            "one_way": pa.concat_tables([pa.Table.from_batches([], ONE_WAY), *levels]),
            "totals": by_level(Totals.schema, [_totals(whole)], whole),
            "excluded": Excluded().table(scores),
            "rebasing": table_of(
                Rebasing.schema, {"model": list(rebasing), "factor": list(rebasing.values())}
            ),
        }
    return tables, scores.plan


class _Repricing(Analysis):
    """The totals in every grouping, and in the bands of change if there are edges."""

    def __init__(self, edges: tuple[float, ...]) -> None:
        self._edges = edges

    def covers(self, plan: Plan, grouping: Grouping) -> bool:
        return True

    def requests(self, plan: Plan, grouping: Grouping) -> Iterator[Request]:
        yield from total_sums(plan, *plan.models)
        if grouping.is_whole and self._edges:
            yield self.changes(plan)

    def changes(self, plan: Plan) -> Changes:
        current, proposed = plan.models
        return Changes.of(plan, current, proposed, self._edges)


def _totals(results: Results) -> TableColumns:
    sums = total_sums(results.plan, *results.plan.models)
    return total_columns(results.plan, results.rows, [results.sum(each) for each in sums])


def _rebasing(source: Source, plan: Plan, runtime: Runtime) -> float:
    """The factor that gives the proposal the current total."""
    with scoring(source, plan, [_Repricing(())], runtime) as scores:
        require_rows(scores, source)
        totals = _totals(scores.results[0])
        factor = float((totals["current"] / totals["proposed"])[0])
    if not 0 < factor < math.inf:
        raise DataError(
            f"Cannot rebase {plan.options.models['proposed']}: no factor above zero turns a total"
            f" of {totals['proposed'][0]:.6g} into {totals['current'][0]:.6g}."
        )
    return factor
