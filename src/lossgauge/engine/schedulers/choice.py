"""Which scheduler a run uses."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from lossgauge.engine.memory import keeping_heaps
from lossgauge.engine.schedulers.base import Scheduler
from lossgauge.engine.schedulers.embedded import Embedded
from lossgauge.errors import UsageError
from lossgauge.sources.base import Source

_log = logging.getLogger(__name__)

_LONG_RUN_ROWS = 1 << 24  # a shorter run is not worth a change to its caller's allocator


@contextmanager
def scheduler_for(
    client: Any, memory_limit: int | None, source: Source | None = None
) -> Iterator[Scheduler]:
    """That of the client or address, else of the active client, else the embedded one."""
    # Without `distributed` there is no client, and importing it takes half a second.
    if client is None and "distributed" in sys.modules:
        from lossgauge.engine.schedulers import surroundings
        from lossgauge.sources.frames.dask_inputs import DaskSource

        client = surroundings.active_client(for_collection=isinstance(source, DaskSource))
        memory_limit = memory_limit or surroundings.task_memory_limit()
    if client is None:
        embedded = Embedded(memory_limit)
        _log.debug("Running on %d threads of this process", embedded.threads)
        is_long = source is not None and (source.estimated_rows or 0) >= _LONG_RUN_ROWS
        with keeping_heaps() if is_long else nullcontext():
            yield embedded
        return
    if not (client.strip() if isinstance(client, str) else hasattr(client, "gather")):
        given = "empty text" if isinstance(client, str) else type(client).__name__
        raise UsageError(f"client must be a Dask client or a scheduler's address, not {given}.")
    from lossgauge.engine.schedulers.cluster import connected

    with connected(client, memory_limit) as cluster:
        _log.debug("Running on %d threads of a cluster", cluster.threads)
        yield cluster
