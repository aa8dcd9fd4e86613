"""How much the engine reads and moves."""

import numpy as np
import pyarrow as pa
import pytest

import lossgauge
from lossgauge.engine import graphs, session
from portfolios import FREQUENCY, arrays, book, write_split


def test_models_metrics_and_segments_share_the_scans(engine):
    data = book(1, 3000)
    lossgauge.evaluate(data, predicted=["glm", "gbm"], **FREQUENCY | {"metrics": ["ordered_gini"]})
    assert engine.passes == 1
    lossgauge.evaluate(
        data, predicted=["glm", "gbm"], baseline="glm", by=["region", "age"], **FREQUENCY
    )
    assert engine.passes == 1 + 3  # the levels, the figures, and their spread


@pytest.mark.parametrize(("scores", "most"), [("tariff", 0.01), ("one giant tie", 0.21)])
def test_ties_are_pooled_and_not_moved(monkeypatch, scores, most):
    moved, finish = [], session.finish
    monkeypatch.setattr(
        session,
        "finish",
        lambda ledger, found: moved.append(found["rows"]) or finish(ledger, found),
    )
    lossgauge.metrics.concentration_gini(*arrays(2, 400_000, scores))
    assert len(moved) == 1
    assert moved[0] < most * 400_000


def test_a_misleading_sample_is_taken_again(tmp_path, monkeypatch):
    """The head of each file looks the same, and is unlike the rest of it."""
    y, pred, _ = arrays(3, 600_000)
    pred[np.arange(600_000) % 150_000 < 20_000] += 100
    folder = write_split(pa.table({"y": y, "pred": pred}), tmp_path, range(0, 600_001, 150_000))
    surveys, survey_graph = [], graphs.survey_graph
    monkeypatch.setattr(
        graphs, "survey_graph", lambda *a: surveys.append(a[-1]) or survey_graph(*a)
    )
    report = lossgauge.evaluate(
        folder, actual="y", predicted="pred", metrics=["concentration_gini"], memory_limit="8MiB"
    )
    assert surveys == [False, True]
    assert report.value("concentration_gini") == lossgauge.reference.concentration_gini(y, pred)


def test_an_input_that_differs_between_passes_is_refused():
    import dask.array as da

    fickle = da.ones(1000, chunks=500).map_blocks(
        lambda block: np.random.default_rng().random(len(block)), dtype=float
    )
    with pytest.raises(lossgauge.DataError, match="different rows"):
        lossgauge.metrics.d2_tweedie_score(fickle, da.ones(1000, chunks=500))


@pytest.mark.parametrize(("missing", "read_again"), [(0, False), (7, True)])
def test_d2_reads_predictions_again_only_if_they_excluded_rows(monkeypatch, missing, read_again):
    y, pred, _ = arrays(4, 500)
    pred[:missing] = np.nan
    read, run = [], session.Session.run
    monkeypatch.setattr(
        session.Session,
        "run",
        lambda self, job, label: read.append(job.columns.numbers) or run(self, job, label),
    )
    options = {"metrics": ["d2_tweedie_score"], "power": 1, "on_invalid": "drop"}
    report = lossgauge.evaluate({"y": y, "p": pred}, actual="y", predicted="p", **options)
    assert ["p" in columns for columns in read] == [True, read_again]
    expected = lossgauge.reference.d2_tweedie_score(y[missing:], pred[missing:], power=1)
    assert report.value("d2_tweedie_score") == expected


def test_a_slab_is_reused_only_when_no_view_of_it_is_left():
    from lossgauge.engine.memory import SlabPool

    pool = SlabPool()
    view = pool.take(1000)[10:20].reshape(5, 2)
    view[:] = 7
    other = pool.take(1000)
    assert not other.any()
    del view
    assert pool.take(1000)[10] == 7
    other[:] = 7
    pool.release()
    del other
    assert not pool.take(1000).any()
