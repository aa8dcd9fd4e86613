"""The levels in which two models come in the other order than overall, beyond chance."""

from collections.abc import Iterator

import numpy as np

from lossgauge import wording
from lossgauge.arrays import Floats
from lossgauge.definitions.catalogue import ACTUAL_TO_EXPECTED
from lossgauge.definitions.chance import ENOUGH, critical_z
from lossgauge.findings import margins, variances
from lossgauge.findings.evidence import Evidence, Finding, floats
from lossgauge.findings.ranking import most_important

KIND = "reversal"


def findings(evidence: Evidence) -> Iterator[Finding]:
    metric, baseline = evidence.lead_metric, evidence.options["baseline"]
    if metric is None or (table := margins.judged_table(evidence, metric)) is None:
        return
    bar = critical_z((len(evidence.tables.totals) - 1) * len(evidence.challengers))
    for challenger in evidence.challengers:
        overall = margins.margin_of(evidence, table, metric, challenger, baseline)
        if overall is None or not overall.gap:
            continue
        ahead, behind = (challenger, baseline) if overall.gap > 0 else (baseline, challenger)
        for segment in evidence.segments:
            rows = evidence.select(table, segment=segment, model=challenger, metric=metric)
            difference, stderr = floats(rows, "difference", "stderr")
            gap = difference * evidence.badness(metric) * np.sign(overall.gap)
            z = gap / (stderr * _widening(evidence, segment))
            for index, more in most_important(z, z > bar):
                level = rows["level"][index].as_py()
                text = (
                    f"The order is reversed {evidence.place(segment, level)}:"
                    f" {evidence.name(behind)} is better than {evidence.name(ahead)} there, beyond"
                    f" chance, with its {evidence.noun(metric)}"
                    f" {wording.figure(gap[index], 3)} {evidence.better(metric)}."
                )
                yield Finding(KIND, behind, segment, level, text + more)


def _widening(evidence: Evidence, segment: str) -> Floats:
    """By how much each level's standard errors fall short, as where it missed its large losses.

    It is the pooled standard error of the level's A/E over its own. NaN for a thin level.
    """
    baseline, totals = evidence.options["baseline"], evidence.select("totals", segment=segment)
    rows, weight, actual = floats(totals, "rows", "weight", "actual")
    loss_rows = evidence.losses["rows"] * np.abs(actual) / np.abs(actual).sum()
    widening = np.where((rows >= ENOUGH) & (loss_rows >= ENOUGH), 1.0, np.nan)
    ratios = evidence.select("metrics", segment=segment, model=baseline, metric=ACTUAL_TO_EXPECTED)
    if not ratios:
        return widening
    (stderr,) = floats(ratios, "stderr")
    (expected,) = floats(evidence.select("expected", segment=segment, model=baseline), "expected")
    pooled = np.sqrt(variances.pooled(evidence, baseline, expected, weight)) / expected
    return widening * np.fmax(pooled / stderr, 1.0)
