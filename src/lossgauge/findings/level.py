"""Whether a model predicts too much or too little in total."""

import math
from collections.abc import Iterator

from lossgauge import wording
from lossgauge.definitions.catalogue import ACTUAL_TO_EXPECTED
from lossgauge.definitions.chance import critical_z
from lossgauge.findings import margins, variances
from lossgauge.findings.evidence import ROUNDING, Evidence, Finding, Row, total_text

KIND = "level"


def findings(evidence: Evidence) -> Iterator[Finding]:
    if evidence.options["rebase"]:
        return
    for model in evidence.models:
        if sentences := [*_off_balance(evidence, model), *_would_win(evidence, model)]:
            yield Finding(KIND, model, None, None, " ".join(sentences))


def _off_balance(evidence: Evidence, model: str) -> Iterator[str]:
    """With a cap and predictions of unknown basis, capped and whole losses must both be off."""
    ratio = evidence.whole("metrics", model=model, metric=ACTUAL_TO_EXPECTED)
    total = evidence.whole("expected", model=model)
    if not (ratio and total and total["expected"] > 0):
        return
    if evidence.basis_unknown:
        uncapped = evidence.whole("uncapped", model=model) or ratio
        bases = [(ratio, evidence.losses), (uncapped, evidence.whole_losses)]
    else:
        bases = [(ratio, evidence.predicted_losses)]
    bar, expected = critical_z(len(evidence.models)), total["expected"]
    zs = [_z(evidence, model, expected, *basis) for basis in bases]
    if not (all(z > bar for z in zs) or all(z < -bar for z in zs)):
        return

    name, side = evidence.name(model), "little" if zs[0] > 0 else "much"
    if evidence.basis_unknown:
        capped, whole = (wording.figure(row["value"], 3) for row, _ in bases)
        figures = f"A/E is {capped} on capped losses and {whole} on whole losses"
    else:
        figures = (
            f"A/E is {wording.figure(ratio['value'], 3)}, with"
            f" {total_text(ratio['value'] * expected)} against {total_text(expected)} expected"
        )
    yield f"{name} predicts too {side} in total, beyond chance: {figures}."


def _z(evidence: Evidence, model: str, expected: float, ratio: Row, losses: Row) -> float:
    actual = ratio["value"] * expected
    if not losses["rows"]:
        variance = variances.dispersion(evidence, model) * expected
    elif ratio["stderr"] is None or evidence.is_thin:
        variance = losses["root_sum_of_squares"] ** 2
    else:
        variance = (ratio["stderr"] * expected) ** 2
    is_balanced = math.isclose(actual, expected, rel_tol=ROUNDING)
    return 0.0 if is_balanced else variances.z_of_total(actual, expected, variance, losses)


def _would_win(evidence: Evidence, model: str) -> Iterator[str]:
    metric, baseline = evidence.lead_metric, evidence.options["baseline"]
    if metric is None or baseline is None or evidence.basis_unknown:
        return
    for rival in evidence.challengers if model == baseline else [baseline]:
        given = margins.margin_of(evidence, margins.AS_GIVEN, metric, model, rival)
        rebased = margins.margin_of(evidence, margins.REBASED, metric, model, rival)
        if given and rebased and given.gap < 0 and rebased.is_clear:
            yield (
                f"{evidence.name(model)} loses to {evidence.name(rival)} only through its level:"
                " with both rebased it would win, beyond chance, by"
                f" {wording.figure(rebased.gap, 3)} of {evidence.noun(metric)}."
            )
