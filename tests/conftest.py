from types import SimpleNamespace

import pytest

import lossgauge


@pytest.fixture
def engine(monkeypatch):
    """Send tiny inputs through the engine, in many ranges, blocks and tasks, and prove it ran."""
    from lossgauge.engine import session
    from lossgauge.engine.ranking import crossings, keyed, shared
    from lossgauge.engine.schedulers import embedded
    from lossgauge.engine.shuffle import packing, splitters, writer

    seen = SimpleNamespace(passes=0)
    run = session.Session.run

    def counted(self, *arguments, **options):
        seen.passes += 1
        return run(self, *arguments, **options)

    monkeypatch.setattr(session.Session, "run", counted)
    monkeypatch.setattr(lossgauge.metrics, "_SMALL_ROWS", -1)
    monkeypatch.setattr(lossgauge.metrics, "_FOLD_ROWS", range(0))
    monkeypatch.setattr(splitters, "_RANGE_WORK", (40, 40))
    monkeypatch.setattr(splitters, "_LEAST_POOLED_ROWS", 200)
    monkeypatch.setattr(packing, "_LEAST_SAVED_BYTES", 0)
    monkeypatch.setattr(keyed, "_BLOCK_WORK", 1500)
    monkeypatch.setattr(shared, "_MOST_WORK", 700)
    monkeypatch.setattr(crossings, "_SELECTED_ROWS", 500)
    monkeypatch.setattr(embedded.Embedded, "chunk_bytes", lambda self, moved_bytes: 24_000)
    monkeypatch.setattr(embedded.Embedded, "groups_per_thread", 1000)
    monkeypatch.setattr(writer, "_LARGE_RUN_FLOATS", 1000)
    yield seen
    assert seen.passes


@pytest.fixture(params=["reference", "metrics", "engine"])
def functions(request):
    """Each way to an array function."""
    if request.param == "engine":
        request.getfixturevalue("engine")
    return lossgauge.reference if request.param == "reference" else lossgauge.metrics
