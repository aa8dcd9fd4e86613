"""What the terminal and the notebook show."""

import html
import re

import pytest

import lossgauge
from lossgauge import wording


def cells(text, first):
    """Of each line of a table that starts so."""
    lines = (re.split(r"\s{2,}", line) for line in text.splitlines())
    return [rest for name, *rest in lines if name == first]


def test_the_findings_come_last_and_word_for_word(pack):
    findings, lines = pack.findings["text"].to_pylist(), str(pack).splitlines()
    assert len(findings) > 2
    assert len(lines) < 40 + len(findings)
    for printed in (lines, pack.to_text(details=True).splitlines()):
        assert printed[-len(findings) :] == [f"- {text}" for text in findings]
    assert list(map(html.unescape, re.findall("<li>(.*)</li>", pack._repr_html_()))) == findings
    assert pack.winner == "good"


def test_no_winner_without_evidence(score):
    assert score(["near", "good"], baseline="good").winner is None
    assert score(["poor", "good"]).winner is None


def test_details_add_the_other_tables(report):
    for title in ("Standard errors", "Lift of", "Double lift", "Loss ratio,", "Totals by zone"):
        assert title in report.to_text(details=True)
        assert title not in str(report)


def test_many_levels_are_cut_with_a_pointer(score):
    printed = score("good", by="postcode", metrics="actual_to_expected").to_text(details=True)
    assert "the 101 largest of 1,000 levels" in printed
    assert "--output" in printed


def test_notebook_table_escapes_names(report):
    assert "&lt;b&gt;new" in report._repr_html_()
    assert "<b>" not in report._repr_html_()


def test_title_and_labels(score):
    labels = {"good": "Challenger", "claims": "Claim count", "zone": "Rating area"}
    printed = score("good", by="zone", title="Motor 2026", labels=labels).to_text(details=True)
    assert printed.startswith("Motor 2026\n")
    assert all(label in printed for label in labels.values())
    assert not re.search(r"\b(good|zone)\b", printed)


def test_holdout_stands_beside_in_sample(score):
    inside, outside = (score("good", where=f"age {sign} 40") for sign in ("<", ">="))
    printed = str(score("good", holdout="age >= 40"))
    assert "in the holdout (age >= 40)" in printed
    assert cells(printed, "Metric")[1] == ["good, in sample", "good, holdout"]
    ginis = [wording.figure(each.value("ordered_gini")) for each in (inside, outside)]
    assert cells(printed, "Ordered Gini")[1] == ginis


def test_rebasing_shows_the_factor(score):
    factor = score("halved").value("actual_to_expected")
    assert cells(str(score("halved", rebase=True)), "halved") == [[wording.figure(factor)]]


def test_a_cap_shows_both_bases_unless_told(score):
    capped, whole = score("good", cap=1), score("good")
    for basis, expected in (("capped", capped), ("whole", whole)):
        ratio = wording.figure(expected.value("actual_to_expected"))
        assert cells(str(capped), f"A/E, {basis} losses") == [["nearer 1", ratio]]
    assert "whole losses" not in str(score("good", cap=1, predicted_capped=True))


@pytest.mark.parametrize("predicted_capped", [None, False])
def test_the_reconciliation_starts_from_what_was_read(score, book, predicted_capped):
    (read,) = cells(str(score("good", cap=1, predicted_capped=predicted_capped)), "Read")
    assert read[-1] == f"{book['claims'].sum():,}"


@pytest.mark.slow
def test_rows_are_said_to_be_policies_unless_there_is_a_policy(score):
    line = "each row for a separate policy"
    assert str(score("good", intervals=True)).count(line) == 1
    assert line not in str(score("good", intervals=True, policy="postcode"))


def test_a_users_metric_has_its_own_name(score):
    shortfall = lossgauge.RowMetric("shortfall", lambda y, pred: (y - pred).clip(0))
    report = score("good", metrics=[shortfall, lossgauge.PinballLoss(0.9)])
    assert cells(str(report), "shortfall") == [["lower", wording.figure(report.value(shortfall))]]
    assert report.value("mean_pinball_loss") == report.value("mean_pinball_loss:0.9")


def test_a_figure_is_found_by_any_spelling_of_its_metric(report):
    assert report.value("MAE", "<b>new</b>") == report.value("mean_absolute_error", "<b>new</b>")
    with pytest.raises(lossgauge.UsageError, match="Did you mean 'ordered_gini'"):
        report.value("orderd_gini", "<b>new</b>")


def test_probabilities_have_no_column_of_weights(book):
    report = lossgauge.evaluate(book, actual="lapsed", predicted="lapse", target="probability")
    assert cells(str(report), "Scored") == [["30,000", f"{book['lapsed'].sum():,}"]]
    assert report.plot_lift().axes[0].get_ylabel() == "Mean lapsed"


def test_a_weighted_mean_is_in_the_unit_of_the_actual(book):
    options = {"actual": "lapsed", "predicted": "lapse", "target": "probability"}
    report = lossgauge.evaluate(book, **options, weight="exposure")
    assert report.plot_lift().axes[0].get_ylabel() == "Mean lapsed"
