"""`evaluate`: a portfolio in, a report out."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from lossgauge.definitions.metric import Metric
from lossgauge.errors import UsageError
from lossgauge.grouping.segmentations import segmentations_of
from lossgauge.options import Options, Runtime
from lossgauge.report import Report
from lossgauge.sources import open_sources
from lossgauge.sources.base import Source
from lossgauge.tables import Tables
from lossgauge.version import __version__


def evaluate(
    data: Any,
    *,
    actual: str,
    predicted: str | Sequence[str] | Mapping[str, str],
    weight: str | None = None,
    exposure: str | None = None,
    predicted_as: str | None = None,
    target: str | None = None,
    metrics: str | Metric | Sequence[str | Metric] | None = None,
    power: float | None = None,
    buckets: int = 10,
    bucket_by: str = "rows",
    ties: str = "share",
    by: Any = None,
    where: Any = None,
    cap: float | None = None,
    on_invalid: str = "raise",
    intervals: bool = False,
    baseline: str | None = None,
    premium: str | None = None,
    decompose: bool | None = None,
    rebase: bool = False,
    predicted_capped: bool | None = None,
    holdout: Any = None,
    policy: str | None = None,
    factors: Any = None,
    pairs: bool = True,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    client: Any = None,
    memory_limit: int | str | None = None,
    progress: bool | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Report:
    """Score one or more models on the same rows, overall and by segment.

    Args:
        data: Parquet or CSV files, as a folder, file, glob, URL or list of them; a Delta or Iceberg
            table; a `Csv`, `Delta` or `Iceberg`; an Arrow, pandas, Polars or Dask frame; or a dict
            of columns.
        actual: The column of outcomes, or a sum such as `"fire + theft"`. With `exposure` it is
            each row's total.
        predicted: A column, a list of columns, or `{model name: column}`. Each may be a sum of
            products, as in `"glm*1.05"` or `"fire_freq*fire_sev + theft_freq*theft_sev"`, unless a
            column has that very name.
        weight: A column of sample weights, as in the array functions.
        exposure: Instead of `weight`, the column that `actual` is a total over; for severity, the
            claim count. Deviances, D2, A/E, Gini and lift then compare rates, weighted by
            exposure. MAE, RMSE, RMSLE and MAPE compare totals, unweighted.
        predicted_as: Required with `exposure`: `"rate"` for predictions per unit of exposure,
            `"total"` for those that include it.
        target: `"frequency"`, `"severity"` or `"cost"` chooses the matching deviance, D2, MAE,
            RMSE, A/E, both Ginis and lift, and RMSLE too for severity. `"probability"` chooses the
            binomial deviance, its D2, the Brier score, AUC, A/E and lift.
        metrics: Instead of the target's choice: names of array functions, labels such as `"MAE"`,
            and `RowMetric` or `PinballLoss` objects.
        power: The Tweedie power. It defaults to 1.5 for cost, and to 0 without a target.
        buckets: How many buckets each lift curve has.
        bucket_by: `"rows"` or `"weight"`: what each bucket has an equal share of.
        ties: `"share"` divides a tie that crosses a cut pro rata; `"row_order"` fills the lift
            buckets in input order.
        by: A column or a list of them, each reported on its own. A tuple or `"a*b"` crosses
            columns. `Bands("age", [25, 60])` or `"age:25,60"` cuts a numeric column, and
            `Bands("age", count=10)` chooses the edges. `"sold:month"` cuts dates.
        where: A row filter: an Arrow expression, a string such as `"year >= 2024"`, or a list.
        cap: The most that a row's `actual` may count for. With `exposure` it caps the total.
        on_invalid: `"raise"`, or `"drop"` to leave invalid rows out for every model and count them.
        intervals: Whether to compute standard errors.
        baseline: The model that the others are compared with. It turns `intervals` on.
        premium: A column of premium totals, for the loss-ratio chart and its Gini.
        decompose: Whether to split the deviance into uncertainty, discrimination and
            miscalibration. By default it is split with a target's own metrics or with `intervals`.
        rebase: Whether to scale each model so that its expected total equals the actual total.
        predicted_capped: With `cap`, whether predictions are of capped losses. If false, what the
            cap removed is spread back over the capped losses pro rata. If it is not given, the
            winner is chosen on rebased models, and findings claim only what holds either way.
        holdout: A filter, as in `where`, for the rows that every table and the verdict use. The
            other rows' figures go to `in_sample`.
        policy: A column of identifiers. Standard errors then allow for a policy's rows being alike.
        factors: Rating factors for `one_way` and `weak_spots`: columns, `Bands`, or `"all"` for
            every column with no other role. Numbers with over 100 values, and dates, are banded.
        pairs: Whether `weak_spots` also searches the cells of every two factors.
        title: The page's title.
        labels: Readable names for columns and models, as in `{"glm": "Current tariff"}`.
        client: A Dask client or scheduler address. The default is the active client, or else the
            embedded scheduler.
        memory_limit: For this process, such as `"2GiB"`. The default is half of what the machine
            or container has. A sort that does not fit goes to a scratch file, and a report that
            cannot is refused. A cluster's workers have their own limits.
        progress: Whether to show a bar on stderr. The default is on in a terminal or notebook.
        storage_options: Passed to fsspec for a URL.

    Raises:
        UsageError: The call is wrong, or past a limit.
        DataError: The rows or files cannot be scored.
        ExecutionError: The cluster or the scratch disk failed.
    """
    given = locals()
    options = Options(**{each.name: given[each.name] for each in fields(Options)})
    runtime = Runtime(client=client, memory_limit=memory_limit, progress=progress)
    with runtime.opening(data):
        if holdout is None:
            sources = open_sources(data, [where], storage_options)
        else:
            from lossgauge.sources.filters.complement import Complement

            wheres = [[where, holdout], [where, Complement(holdout)]]
            sources = open_sources(data, wheres, storage_options)
    report = report_of(options, runtime, *sources)
    for text in report.advice["text"].to_pylist():
        warnings.warn(text, stacklevel=2)
    return report


def report_of(
    options: Options, runtime: Runtime, source: Source, in_sample: Source | None = None
) -> Report:
    """`evaluate`, on sources that are open and filtered."""
    if not options.actual:
        raise UsageError("actual must be a column's name, but is empty.")
    segmentations = segmentations_of(options.by, source.column_names)

    # The compiler loads with these, so a wrong call has already been refused.
    from lossgauge.analyses import defined
    from lossgauge.analyses.metrics import Metrics
    from lossgauge.findings import judge
    from lossgauge.scoring.analysis import Analysis
    from lossgauge.scoring.plan import Grouping, Plan
    from lossgauge.scoring.rounds import tabulate

    plan = Plan.of(options, source.column_names, [Grouping(), *map(Grouping, segmentations)])
    plan = plan.with_factors(source)
    kinds = sorted(defined(Analysis), key=lambda kind: (kind is not Metrics, kind.name))
    analyses = [kind() for kind in kinds]
    plan, tables = tabulate(source, plan, analyses, runtime, may_be_empty=False)
    tables["in_sample"] = tables["metrics"][:0]
    if in_sample is not None:
        by = [Grouping(each.segmentation) for each in plan.groupings if not each.is_factor]
        in_same_bands = Plan.of(options, source.column_names, by)
        others = tabulate(in_sample, in_same_bands, [Metrics()], runtime, may_be_empty=True)
        tables["in_sample"] = others.tables["metrics"]

    lead = options.lead_metric
    settings = {
        "version": __version__,
        "data": source.describe(),
        **plan.described(),
        "metrics": {each.name: each.described() for each in options.reported_metrics},
        "lead_metric": lead.name if lead else None,
        "basis_unknown": options.basis_unknown,
    }
    return Report({"findings": judge(Tables(tables, settings))} | tables, settings)
