"""Records whose score and weight share a word."""

import numpy as np
import pytest

import lossgauge
from engine.jobs import SortJob, session_of
from lossgauge import reference
from lossgauge.engine.ranking.area import Area
from lossgauge.engine.shuffle import packing, writer
from portfolios import SCORES, WEIGHTS, arrays


@pytest.fixture
def sent(monkeypatch):
    """The bytes of each shard's records, with packing allowed at any size."""
    sizes, close = [], writer.ShuffleWriter.close

    def measured(self):
        runs = close(self)
        sizes.append(sum(run.records.nbytes for each in runs.values() for run in each))
        return runs

    monkeypatch.setattr(packing, "_LEAST_SAVED_BYTES", 0)
    monkeypatch.setattr(writer.ShuffleWriter, "close", measured)
    return sizes


@pytest.mark.parametrize(
    ("weights", "actuals", "least", "most"),
    [
        ("days", "few claims", 8, 11.5),
        ("some zero", "few claims", 8, 10),
        ("days", "every row a claim", 16, 17.5),
        ("vast range", "few claims", 16, 17),
    ],
)
def test_a_row_takes_a_word_less_if_weights_repeat(sent, weights, actuals, least, most):
    y, score, weight = arrays(1, 400_000, "distinct", actuals, weights)
    columns = {"score": score, "weight": weight, "loss": y * weight, "g0": 0 * y}
    session_of(columns).run(SortJob([1], [{Area()}]), "")
    assert least < sum(sent) / len(y) < most


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("scores", SCORES)
def test_figures_are_the_reference_s_however_few_rows_fit(engine, monkeypatch, scores, weights):
    monkeypatch.setattr(packing, "_LEAST_SHARE", 0)
    y, score, weight = arrays(2, 3000, scores, "lapses", weights)
    for name in ("ordered_gini", "lift_curve"):
        ours, plain = (getattr(each, name) for each in (lossgauge.metrics, reference))
        assert ours(y, score, weight) == plain(y, score, weight)


@pytest.mark.parametrize("scale", [1e-320, 1e-300, 1, 1e290])
def test_scores_of_both_signs_come_back_whole(engine, monkeypatch, scale):
    monkeypatch.setattr(packing, "_LEAST_SHARE", 0)
    y, _, weight = arrays(3, 5000)
    score = np.random.default_rng(3).normal(size=len(y)) * scale
    score[:2] = 0.0, -0.0
    ours = lossgauge.metrics.lift_curve(y, score, weight, 50)
    assert ours == reference.lift_curve(y, score, weight, 50)
