"""The headline: which model is better, and whether that is beyond chance.

It quotes only differences and the concentration Gini. A deviance itself, its change in percent, D2
and the ordered Gini all move when a policy's year is cut into monthly rows.
"""

from __future__ import annotations

import math

from lossgauge import wording
from lossgauge.definitions import catalogue
from lossgauge.findings import margins
from lossgauge.findings.evidence import ROUNDING, Evidence, Finding
from lossgauge.findings.margins import REBASED, Margin

WINNER, UNDECIDED = "winner", "undecided"


def finding(evidence: Evidence) -> Finding:
    metric = evidence.lead_metric
    if metric is None:
        return _undecided("No metric that ranks models was asked for, so none is called better.")
    scored = list(evidence.scores(metric))
    if not scored:
        row = evidence.whole("metrics", metric=metric) or {}
        return _undecided(
            f"No model can be judged, since the {evidence.noun(metric)} is {row.get('note')}."
        )
    if len(scored) == 1:
        return _alone(evidence, scored[0])
    if evidence.options["baseline"] not in scored:
        return _without_baseline(evidence, metric)
    return _against_baseline(evidence, metric)


def _undecided(*sentences: str) -> Finding:
    return Finding(UNDECIDED, None, None, None, " ".join(filter(None, sentences)))


def _alone(evidence: Evidence, model: str) -> Finding:
    figures = [
        f"its {evidence.noun(metric)} is {wording.figure(value, 3)}"
        for metric in (catalogue.ACTUAL_TO_EXPECTED, _ranking_metric(evidence))
        if metric and (value := evidence.value(model, metric)) is not None
    ]
    opening = f"{evidence.name(model)} has no other model to be compared with"
    return _undecided(f"{opening}: {wording.listed(figures)}." if figures else f"{opening}.")


def _without_baseline(evidence: Evidence, metric: str) -> Finding:
    advice = "No model is called better without a test: name one as the baseline."
    if margins.level_would_decide(evidence, metric):
        return _undecided(advice)
    scores = evidence.scores(metric)
    best, second, *_ = scores
    gap = scores[second] - scores[best]
    margin = Margin(best, second, gap if gap > ROUNDING * abs(scores[best]) else 0.0, None)
    figures = f"On these rows {_gap_text(evidence, metric, margin)}."
    return _undecided(advice, figures, _second_opinion(evidence, margin))


def _against_baseline(evidence: Evidence, metric: str) -> Finding:
    table, baseline = margins.judged_table(evidence, metric), evidence.options["baseline"]
    if table is None:
        return _undecided(
            f"No model is called better: losses are capped, and the {evidence.noun(metric)} depends"
            " on whether the predictions are too. Say so with predicted_capped, or set rebase."
        )
    found = (margins.margin_of(evidence, table, metric, m, baseline) for m in evidence.challengers)
    of_challengers = list(filter(None, found))
    margin = margins.deciding(of_challengers)
    ours, theirs = evidence.name(margin.model), evidence.name(margin.rival)
    basis = "after rebasing both, " if table == REBASED else ""
    gap = basis + _gap_text(evidence, metric, margin)
    rest = [_second_opinion(evidence, margin), _other_challengers(evidence, margin, of_challengers)]
    if not margin.gap:
        return _undecided(f"Neither {ours} nor {theirs} is better: {gap}.", *rest)
    if doubt := margins.doubt(evidence, table, metric, margin):
        return _undecided(f"Neither {ours} nor {theirs} is clearly better: {gap}, {doubt}.", *rest)
    text = " ".join(filter(None, (f"{ours} is better than {theirs}, beyond chance: {gap}.", *rest)))
    return Finding(WINNER, margin.model, None, None, text)


def _gap_text(evidence: Evidence, metric: str, margin: Margin) -> str:
    noun = evidence.noun(metric)
    ours, theirs = evidence.name(margin.model), evidence.name(margin.rival)
    if not margin.gap:
        return f"{ours} and {theirs} have the same {noun}"
    side = evidence.better(metric)
    return f"the {noun} is {wording.figure(margin.gap, 3)} {side} for {ours} than for {theirs}"


def _ranking_metric(evidence: Evidence) -> str | None:
    choices = catalogue.CONCENTRATION_GINI, catalogue.ROC_AUC
    return next((name for name in choices if name in evidence.tables.settings["metrics"]), None)


def _second_opinion(evidence: Evidence, margin: Margin) -> str:
    metric = _ranking_metric(evidence)
    if metric is None or metric == evidence.lead_metric:
        return ""
    ours, theirs = evidence.value(margin.model, metric), evidence.value(margin.rival, metric)
    if ours is None or theirs is None:
        return ""
    noun = evidence.noun(metric)
    if math.isclose(ours, theirs, rel_tol=ROUNDING):
        return f"They rank risks equally well: the {noun} is {wording.figure(ours, 3)} for both."
    opinion = "differs" if not margin.gap else "agrees" if ours > theirs else "disagrees"
    return (
        f"The {noun}, which measures how well risks are ranked, {opinion}:"
        f" {wording.figure(ours, 3)} for {evidence.name(margin.model)} against"
        f" {wording.figure(theirs, 3)} for {evidence.name(margin.rival)}."
    )


def _other_challengers(evidence: Evidence, margin: Margin, of_challengers: list[Margin]) -> str:
    if len(of_challengers) < 2:
        return ""
    baseline = evidence.options["baseline"]
    gaps = {baseline: 0.0} | {each.model: each.gap for each in of_challengers}
    ranked = sorted(gaps, key=lambda model: -gaps[model])
    text = f"From best to worst: {wording.listed(list(map(evidence.name, ranked)), 12)}."
    if baseline in ranked[:2]:
        return text
    return (
        f"{text} {evidence.name(margin.model)} was not tested against {evidence.name(ranked[1])}."
    )
