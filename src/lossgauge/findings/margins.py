"""How far one model is ahead of another, on which basis, and whether that is beyond chance."""

from __future__ import annotations

from dataclasses import dataclass

from lossgauge.definitions import catalogue
from lossgauge.definitions.chance import CHANCE, Z_95, allowing_for
from lossgauge.findings import variances
from lossgauge.findings.evidence import ROUNDING, Evidence

AS_GIVEN, REBASED = "comparisons", "rebased_comparisons"

_RANKINGS = (
    catalogue.CONCENTRATION_GINI,
    catalogue.ORDERED_GINI,
    catalogue.LOSS_RATIO_GINI,
    catalogue.ROC_AUC,
    catalogue.TOP_LIFT,
)


@dataclass(frozen=True)
class Margin:
    model: str
    rival: str
    gap: float
    """Above zero if `model` is the better; zero if only rounding tells them apart."""
    p_value: float | None
    """Allowing for every challenger. None if the gap could not be tested."""

    @property
    def is_clear(self) -> bool:
        return self.gap > 0 and self.p_value is not None and self.p_value < CHANCE


def judged_table(evidence: Evidence, metric: str) -> str | None:
    """The comparisons that models are judged on; None if a cap makes all of them unfair."""
    if not level_would_decide(evidence, metric):
        return AS_GIVEN
    return REBASED if evidence.whole(REBASED, metric=metric) else None


def level_would_decide(evidence: Evidence, metric: str) -> bool:
    """Whether a cap leaves the level of the models in doubt, and the metric is moved by it."""
    return evidence.basis_unknown and not evidence.options["rebase"] and metric not in _RANKINGS


def margin_of(evidence: Evidence, table: str, metric: str, model: str, rival: str) -> Margin | None:
    """One of the two is the baseline. None if the metric is undefined for either."""
    is_baseline = model == evidence.options["baseline"]
    row = evidence.whole(table, model=rival if is_baseline else model, metric=metric)
    if row is None or row["difference"] is None:
        return None
    gap = row["difference"] * evidence.badness(metric) * (1 if is_baseline else -1)
    if abs(gap) <= ROUNDING * abs(evidence.value(model, metric) or 0):
        gap = 0.0
    if row["p_value"] is None or evidence.is_thin:
        return Margin(model, rival, gap, None)
    return Margin(model, rival, gap, allowing_for(len(evidence.challengers), row["p_value"]))


def deciding(margins: list[Margin]) -> Margin:
    """Of the challengers' margins: the best one's or, if all lose, the baseline's least certain."""
    best = max(margins, key=lambda each: each.gap)
    if best.gap >= 0:
        return best
    closest = max(margins, key=lambda each: each.p_value or 0)
    return Margin(closest.rival, closest.model, -closest.gap, closest.p_value)


def doubt(evidence: Evidence, table: str, metric: str, margin: Margin) -> str | None:
    """Why a margin is not beyond chance, if it is not."""
    if margin.p_value is None:
        cause = "the losses are too few" if evidence.is_thin else "it has no standard error"
        return f"which was not tested because {cause}"
    if not margin.is_clear:
        return "which chance could explain"
    rebased = margin_of(evidence, REBASED, metric, margin.model, margin.rival)
    wins_on_level = table == AS_GIVEN and rebased is not None and not rebased.is_clear
    if wins_on_level and _missed_losses_could_explain(evidence, margin):
        return "but only as it predicts less, and a few more large losses would undo that"
    return None


def _missed_losses_could_explain(evidence: Evidence, margin: Margin) -> bool:
    """Whether the losses might, but for a heavy tail, have come out nearer the dearer model."""
    ours, theirs = (evidence.whole("expected", model=m) for m in (margin.model, margin.rival))
    if not (ours and theirs and 0 < ours["expected"] < theirs["expected"]):
        return False
    losses, midway = evidence.losses, (ours["expected"] + theirs["expected"]) / 2
    variance = losses["root_sum_of_squares"] ** 2
    z = variances.z_of_total(evidence.total["actual"], midway, variance, losses)
    return variances.is_heavy_tailed(evidence, losses) and z > -Z_95
