"""The benchmarks compare like with like: each peer computes what lossgauge does."""

import pytest

import lossgauge
from datasets import prepared
from jobs import JOBS
from peers import PEERS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return prepared("main", tmp_path_factory.mktemp("benchmarks"), scale=0.0005)


@pytest.mark.parametrize(
    ("peer", "name"),
    [
        *[("polars", name) for name in ("frequency", "severity", "tariff", "cost", "regions")],
        *[("duckdb", name) for name in ("frequency", "severity", "tariff")],
    ],
)
def test_a_peer_gives_the_same_figures(folder, peer, name):
    job = JOBS[name]
    report = lossgauge.evaluate(folder, **job.options())
    deviance, gini, lift = PEERS[peer](folder, job)
    assert deviance == pytest.approx(report.value(job.deviance), rel=1e-9)
    assert gini == pytest.approx(report.value("ordered_gini"), rel=1e-9)
    assert lift == pytest.approx(report.value("top_bucket_lift"), rel=0.05 if job.tariff else 1e-9)
