"""Which scheduler a run uses."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lossgauge.engine.embedded import Embedded
from lossgauge.engine.session import Scheduler
from lossgauge.errors import UsageError


@contextmanager
def scheduler_for(client: Any, memory_limit: int | None) -> Iterator[Scheduler]:
    """That of the client or address, else of the active client, else the embedded one."""
    if client is None and "distributed" in sys.modules:
        with suppress(ValueError):
            client = sys.modules["distributed"].default_client()
    if client is None:
        yield Embedded(memory_limit)
        return
    if not isinstance(client, str) and not hasattr(client, "gather"):
        raise UsageError(
            f"client must be a Dask client or a scheduler's address, not {type(client).__name__}."
        )
    from lossgauge.engine.cluster import connected

    with connected(client) as cluster:
        yield cluster
