"""The whole portfolio's figures, model beside model."""

from collections.abc import Iterator, Sequence

from lossgauge import wording
from lossgauge.render.parts import INTERVAL, batches, metric_notes, without_blank_columns
from lossgauge.render.section import Chapter, Exhibit, Section
from lossgauge.render.text.grid import Grid
from lossgauge.render.view import Row, View, interval, keyed

_MODELS_ACROSS = 3
_MEANINGS = {
    "d2_tweedie_score": "The share of the deviance that the model removes, against predicting the"
    " mean for every row.",
    "d2_binomial_score": "The share of the binomial deviance that the model removes, against"
    " predicting the mean for every row.",
    "mean_absolute_error": "The mean absolute error.",
    "root_mean_squared_error": "The root of the mean squared error.",
    "root_mean_squared_log_error": "The root of the mean squared error of log(1 + x).",
    "mean_absolute_percentage_error": "The mean absolute error, as a fraction of the actual.",
    "brier_score": "The mean squared gap between the predicted probability and the outcome.",
    "roc_auc": "The chance that a row with the event is ranked above one without. 0.5 is random.",
    "actual_to_expected": "The actual total over the expected total. Above 1, the model predicts"
    " too little.",
    "concentration_gini": "Twice the area between the Lorenz curve and the diagonal. 0 is a random"
    " ranking.",
    "ordered_gini": "The concentration Gini over that of a perfect ranking.",
    "top_bucket_lift": "The lift of the bucket with the highest predictions.",
    "loss_ratio_gini": "The Gini of a ranking by expected total over premium, accumulating"
    " premium.",
}


def exhibits(view: View) -> Iterator[Exhibit]:
    groups = batches(view.models, _MODELS_ACROSS * (1 if view.options["intervals"] else 2))
    errors = [_standard_errors(view, models) for models in batches(view.models, 6)]
    yield Exhibit(
        grids=[_figures(view, models, is_last=models is groups[-1]) for models in groups],
        details=[grid for grid in errors if grid.rows],
        details_name="the standard errors",
    )


def _figures(view: View, models: Sequence[str], is_last: bool) -> Grid:
    shown = view.rows("metrics", model=models)
    figures = keyed(shown, "metric", "model")
    uncapped = keyed(view.rows("uncapped", model=models), "metric", "model")
    rows = []
    for metric in view.metrics:
        label, better = view.metric_label(metric), view.settings["metrics"][metric]["better"]
        bases = {label: figures}
        if (metric, models[0]) in uncapped:
            bases = {f"{label}, capped losses": figures, f"{label}, whole losses": uncapped}
        for name, found in bases.items():
            cells = (cell for model in models for cell in _cells(found[metric, model]))
            rows.append([name, better, *cells])
    header = ["Metric", "Better"]
    for model in models:
        header += [view.name(model), INTERVAL]
    notes = metric_notes(view, shown, lambda row: view.name(row["model"]))
    if is_last:
        notes.append(_independence(view))
    return without_blank_columns(Grid("", header, rows, 2, notes))


def _cells(row: Row) -> list[str]:
    return [wording.figure(row["value"]), interval(row["low"], row["high"])]


def _independence(view: View) -> str:
    if policy := view.options["policy"]:
        return f"Intervals and tests take the rows of each {view.name(policy)} together."
    return (
        "Intervals and tests take each row for a separate policy."
        " If a policy has several, set policy to its identifier's column."
    )


def _standard_errors(view: View, models: Sequence[str]) -> Grid:
    figures = keyed(view.rows("metrics", model=models), "metric", "model")
    rows = []
    for metric in view.metrics:
        errors = [figures[metric, model]["stderr"] for model in models]
        if any(error is not None for error in errors):
            rows.append([view.metric_label(metric), *map(view.figure, errors)])
    return Grid("Standard errors", ["Metric", *map(view.name, models)], rows)


def definitions(view: View) -> dict[str, str]:
    basis = (
        "All models are scored on the same rows, and a model that was fitted on them is flattered."
    )
    if view.options["exposure"]:
        basis += (
            f" Deviance, A/E, Gini and lift compare {view.rate_name} with the predicted rate,"
            f" weighted by {view.weight_name}. Errors such as MAE compare each row's actual and"
            " expected totals, unweighted."
        )
    elif view.options["weight"]:
        basis += f" Each row is weighted by {view.weight_name}."
    terms = {"Basis": basis}
    for metric in view.metrics:
        if view.settings["metrics"][metric]["deviance"]:
            terms["Deviance"] = (
                "The mean unit deviance of the named distribution: how far the predictions are"
                " from the outcomes. Compare it only on the same rows."
            )
        elif metric in _MEANINGS:
            terms[view.metric_label(metric)] = _MEANINGS[metric]
    if view.has("uncapped"):
        terms["Capped and whole losses"] = (
            "The report was not told whether the predictions are of capped losses, so A/E is shown"
            " on both bases. All other figures are on capped losses."
        )
    return terms


SECTION = Section(
    table="metrics", chapter=Chapter.FIGURES, order=0, exhibits=exhibits, definitions=definitions
)
