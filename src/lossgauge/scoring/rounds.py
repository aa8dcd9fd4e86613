"""Every analysis's table, within `memory_limit`.

One round nearly always does. Where the levels' sums and sorts would not fit together, each round
scores as many levels as do fit, and keeps only its finished tables.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
from dask.utils import format_bytes

from lossgauge.engine.memory import release_freed_memory
from lossgauge.engine.session import Session
from lossgauge.errors import UsageError
from lossgauge.options import Runtime
from lossgauge.scoring import memory
from lossgauge.scoring.analysis import Analysis
from lossgauge.scoring.emptiness import require_rows
from lossgauge.scoring.plan import Grouping, Plan
from lossgauge.scoring.run import Scores, first_pass, prepared
from lossgauge.sources.base import Source
from lossgauge.wording import counted

logger = logging.getLogger(__name__)

_TABLE_COPIES = 2  # while a round's columns are ordered and converted
_LEAST_ROUND_BYTES = 96 << 20


class Tabulation(NamedTuple):
    plan: Plan
    """With every grouping's levels."""
    tables: dict[str, pa.Table]


def tabulate(
    source: Source, plan: Plan, analyses: Sequence[Analysis], runtime: Runtime, may_be_empty: bool
) -> Tabulation:
    """The plan's first grouping is the whole portfolio."""
    with prepared(source, plan, analyses, runtime) as (session, plan):
        first_round, *later_rounds = _rounds(plan, analyses, session)
        session.held_bytes = labels = memory.label_bytes(plan, session)
        scores = Scores(session, replace(plan, groupings=first_round), analyses)
        if not may_be_empty:
            require_rows(scores, source)
        pieces = {each.name: [each.table(scores)] for each in analyses}
        whole = next(iter(scores.results), None)
        del scores
        if whole is None:
            later_rounds = []
        for number, groupings in enumerate(later_rounds, 2):
            logger.debug("Round %d of %d", number, 1 + len(later_rounds))
            release_freed_memory()
            session.held_bytes = labels + sum(t.nbytes for each in pieces.values() for t in each)
            results = Scores(session, _narrowed(plan, groupings), analyses, whole).results[1:]
            for each in analyses:
                pieces[each.name] += each.level_tables(results)
            del results
    return Tabulation(plan, {name: pa.concat_tables(tables) for name, tables in pieces.items()})


def _narrowed(plan: Plan, groupings: tuple[Grouping, ...]) -> Plan:
    """A round of one part needs no other row, unless a standard error allows for a factor."""
    whole, part, *others = groupings
    is_scaled = plan.options.rebase or plan.options.cap is not None
    if not others and not is_scaled and part.first_code is not None:
        groupings = whole, replace(part, skips_spare=True)
    return replace(plan, groupings=groupings)


def _rounds(
    plan: Plan, analyses: Sequence[Analysis], session: Session
) -> Iterator[tuple[Grouping, ...]]:
    """The groupings of each round. The first has every factor, since weak spots search them all."""
    if len(plan.groupings) == 1:
        yield plan.groupings
        return
    first = first_pass(plan, analyses)
    tables = [memory.table_bytes(plan, each, analyses, session) for each in plan.groupings]
    costs = [
        memory.sum_bytes(first, index, session)
        + memory.sort_bytes(first, index, session)
        + _TABLE_COPIES * table
        for index, table in enumerate(tables)
    ]
    whole, *others = plan.groupings
    factors = [each for each in others if each.is_factor]
    factors_cost = sum(cost for each, cost in zip(others, costs[1:], strict=True) if each.is_factor)
    report = sum(tables) + memory.label_bytes(plan, session)
    spare = max(_available(session), 2 * _LEAST_ROUND_BYTES) - report
    if spare < _LEAST_ROUND_BYTES or factors_cost > spare:
        raise _too_large(plan, report + max(factors_cost, _LEAST_ROUND_BYTES), session)

    budget = min(spare, session.state_budget)
    chosen: list[Grouping] = []
    room = budget - factors_cost
    for grouping, cost in zip(others, costs[1:], strict=True):
        start, count = 0, 0 if grouping.is_factor else len(grouping.levels)
        while start < count:
            fitting = min(int(room / cost * count), count - start)
            if fitting < 1 and (chosen or factors):
                yield whole, *chosen, *factors
                chosen, factors, room = [], [], budget
                continue
            stop = start + max(fitting, 1)
            chosen.append(grouping.part(start, stop))
            start, room = stop, room - cost * (stop - start) / count
    yield whole, *chosen, *factors


def _available(session: Session) -> float:
    """The peak may pass the limit by a quarter, and half of that margin is counted on."""
    return session.spare_bytes + session.memory_limit / 8


def _too_large(plan: Plan, needed: float, session: Session) -> UsageError:
    largest = max(plan.groupings, key=lambda each: len(each.levels))
    limit = session.memory_limit - _available(session) + needed
    return UsageError(
        f"The report cannot fit in the memory_limit of {format_bytes(session.memory_limit)}:"
        f" {largest.segmentation.name!r} has {counted(len(largest.levels), 'level')}, each with the"
        f" figures of {counted(len(plan.models), 'model')}. It needs about"
        f" {format_bytes(int(limit))}. Raise memory_limit, or ask for fewer levels, models, metrics"
        " or buckets."
    )
