"""`impact`: who pays more or less if a proposed model replaces the current one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

from lossgauge.definitions import catalogue
from lossgauge.errors import UsageError
from lossgauge.options import Options, Runtime, checked_flag
from lossgauge.report import Impact
from lossgauge.sources import open_sources
from lossgauge.version import __version__

_MOST_EDGES = 1000


def impact(
    data: Any,
    *,
    current: str,
    proposed: str,
    weight: str | None = None,
    exposure: str | None = None,
    predicted_as: str | None = None,
    actual: str | None = None,
    rebase: bool = False,
    edges: Iterable[float] | None = None,
    factors: Any = None,
    where: Any = None,
    on_invalid: str = "raise",
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    client: Any = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Impact:
    """Show who pays more or less if the proposed model replaces the current one.

    It needs no outcome, so it runs on the book in force. The arguments that are not listed here
    are those of `evaluate`.

    Args:
        current: The column of the model in use, or a sum of products. It must be above zero.
        proposed: The same for the model that would replace it, which may be zero.
        actual: The column of outcomes, for each band's and level's actual over both models.
        rebase: Whether to scale the proposal to the current total first.
        edges: The rising edges of the bands of `proposed / current - 1`, as fractions. By default
            they are at 5, 10, 20 and 50% either way. A band includes its lower edge.
        factors: Rating factors, for the totals and the mean change in each of their levels.

    Raises:
        UsageError: The call is wrong, or past a limit.
        DataError: The rows or files cannot be compared.
        ExecutionError: The cluster or the scratch disk failed.
    """
    for role, name in (("current", current), ("proposed", proposed)):
        if not isinstance(name, str):
            raise UsageError(f"{role} must be a column's name, not a {type(name).__name__}.")
    rebase = checked_flag("rebase", rebase)
    checked_edges = None if edges is None else _checked(edges)
    options = Options(
        actual="" if actual is None else actual,
        predicted={"current": current, "proposed": proposed},
        weight=weight,
        exposure=exposure,
        predicted_as=predicted_as,
        metrics=[catalogue.ACTUAL_TO_EXPECTED],
        factors=factors,
        on_invalid=on_invalid,
        title=title,
        labels=labels,
    )
    runtime = Runtime(client=client, memory_limit=memory_limit, progress=progress)
    with runtime.opening(data):
        (source,) = open_sources(data, [where], storage_options)

    # The compiler loads with this, so a wrong call has already been refused.
    from lossgauge.impact_analysis.repricing import reprice

    tables, plan = reprice(source, options, runtime, checked_edges, rebase=rebase)
    settings = plan.described()
    shared = ("weight", "exposure", "predicted_as", "factors", "on_invalid", "title", "labels")
    settings["options"] = {
        "current": current,
        "proposed": proposed,
        "actual": actual,
        "rebase": rebase,
        "edges": tables["changes"]["lower"].to_pylist()[1:],
        **{name: settings["options"][name] for name in shared},
    }
    return Impact(tables, {"version": __version__, "data": source.describe(), **settings})


def _checked(edges: Any) -> tuple[float, ...]:
    listed = list(edges) if isinstance(edges, Iterable) and not isinstance(edges, str) else [edges]
    if not listed or not all(isinstance(edge, Real) and math.isfinite(edge) for edge in listed):
        raise UsageError(f"edges must be finite numbers, such as [-0.1, 0.1], not {edges!r}.")
    if len(listed) > _MOST_EDGES:
        raise UsageError(f"edges has {len(listed):,} numbers, past the limit of {_MOST_EDGES:,}.")
    if any(lower >= upper for lower, upper in pairwise(listed)):
        raise UsageError(f"edges must rise, with none twice: {', '.join(map(str, listed))}.")
    if listed[0] < -1:
        raise UsageError(
            f"No price falls past an edge of {listed[0]:g}. edges are fractions: -0.1 is -10%."
        )
    return tuple(map(float, listed))
