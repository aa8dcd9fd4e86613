"""What was left out of the figures, and what they cannot show."""

from collections.abc import Iterator

from lossgauge import wording
from lossgauge.definitions.catalogue import ACTUAL_TO_EXPECTED
from lossgauge.definitions.ratios import NO_OBSERVATION
from lossgauge.findings import variances
from lossgauge.findings.evidence import Evidence, Finding, total_text
from lossgauge.wording import counted

EXCLUSIONS, CAVEAT = "exclusions", "caveat"


def exclusions(evidence: Evidence) -> Iterator[Finding]:
    invalid = [
        row for row in evidence.tables.excluded.to_pylist() if row["reason"] != NO_OBSERVATION
    ]
    if not invalid:
        return
    options, total = evidence.options, evidence.total
    removed = (evidence.whole("capping") or {"removed": 0})["removed"]
    scored_losses = total["actual"] + (0 if options["predicted_capped"] is False else removed)

    def share(column: str, scored: float) -> str:
        left_out = sum(abs(row[column]) for row in invalid)
        return wording.percent(left_out / (left_out + abs(scored)) if left_out else 0)

    shares = [f"{share('rows', total['rows'])} of the rows"]
    if weight := options["exposure"] or options["weight"]:
        shares.append(f"{share('weight', total['weight'])} of {evidence.name(weight)}")
    shares.append(f"{share('actual', scored_losses)} of {evidence.name(options['actual'])}")
    commonest = max(invalid, key=lambda row: row["rows"])["reason"]
    cause = "commonest cause" if len(invalid) > 1 else "cause"
    text = (
        f"Left out as invalid: {counted(sum(row['rows'] for row in invalid), 'row')}, with"
        f" {wording.listed(shares)}. The {cause} is that {commonest}."
    )
    yield Finding(EXCLUSIONS, None, None, None, text)


def findings(evidence: Evidence) -> Iterator[Finding]:
    advice = evidence.tables.advice["text"].to_pylist()
    for text in (*advice, *_on_chance(evidence), *_on_cap(evidence), *_on_scope(evidence)):
        yield Finding(CAVEAT, None, None, None, text)


def _on_chance(evidence: Evidence) -> Iterator[str]:
    options, actual = evidence.options, evidence.name(evidence.options["actual"])
    losses = evidence.predicted_losses
    if evidence.is_thin:
        rows = f"all but {counted(losses['rows'], 'row')}" if losses["rows"] else "every row"
        yield f"Tests and intervals are unreliable: {actual} is 0 in {rows}."
    elif variances.is_heavy_tailed(evidence, losses):
        share = (losses["largest"] / losses["root_sum_of_squares"]) ** 2
        remedy = (
            "Set a cap" if options["cap"] is None else "Predict capped losses, or lower the cap,"
        )
        yield (
            f"A few large losses dominate: the largest, {total_text(losses['largest'])}, holds"
            f" {wording.percent(share)} of the variance of {actual}. Larger ones may yet come,"
            " so the portfolio's intervals are too narrow, and its A/E could be well off."
            f" {remedy} for figures that can be relied on."
        )


def _on_cap(evidence: Evidence) -> Iterator[str]:
    capping, basis = evidence.whole("capping"), evidence.options["predicted_capped"]
    if capping is None or not capping["rows"]:
        return
    text = (
        f"A cap of {wording.amount(capping['cap'])} removed {total_text(capping['removed'])} from"
        f" {counted(capping['rows'], 'row')}"
    )
    if basis is not None:
        spread_back = "which is spread back over all losses, since predictions are of whole losses"
        as_capped = "and predictions are taken to be of capped losses"
        yield f"{text}, {as_capped if basis else spread_back}."
        return
    ratios = [
        f"{wording.figure(capped, 3)} and {wording.figure(whole, 3)} for {evidence.name(model)}"
        for model in evidence.models
        if (capped := evidence.value(model, ACTUAL_TO_EXPECTED)) is not None
        and (whole := evidence.value(model, ACTUAL_TO_EXPECTED, "uncapped")) is not None
    ]
    both = f" A/E on capped and on whole losses is {'; '.join(ratios[:4])}." if ratios else ""
    yield (
        f"{text}.{both} Findings claim only what holds for both, unless they name capped losses."
        " Say which the predictions are of with predicted_capped."
    )


def _on_scope(evidence: Evidence) -> Iterator[str]:
    rows = f"the rows where {' and '.join(evidence.tables.settings['data']['where'])}"
    if evidence.options["holdout"]:
        yield f"Every figure and finding is of the holdout: {rows}.{_on_overfitting(evidence)}"
    elif evidence.tables.settings["data"]["where"]:
        yield f"This covers only {rows}."
    if evidence.options["rebase"]:
        factors = [
            f"{evidence.name(row['model'])} by {wording.figure(row['factor'], 4)}"
            for row in evidence.tables.rebasing.to_pylist()
        ]
        yield f"No model's level is judged, since each was rebased: {wording.listed(factors)}."


def _on_overfitting(evidence: Evidence) -> str:
    if (metric := evidence.lead_metric) is None:
        return ""
    held_out, in_sample = list(evidence.scores(metric)), list(evidence.scores(metric, "in_sample"))
    if not (held_out and in_sample) or held_out[0] == in_sample[0]:
        return ""
    return (
        f" {evidence.name(in_sample[0])} has the best {evidence.noun(metric)} on the other rows"
        " but not on these, which may be overfitting."
    )
