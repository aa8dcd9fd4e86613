"""A `distributed` cluster, through its public API, watched so that no run waits for ever."""

from __future__ import annotations

import platform
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, nullcontext, suppress
from importlib.metadata import version
from typing import Any, TypeVar

import dask
import distributed
from dask.utils import parse_timedelta
from distributed.comm import CommClosedError

from lossgauge.engine.graphs import Graph
from lossgauge.engine.progress import Progress
from lossgauge.engine.scan import Workspace
from lossgauge.errors import ExecutionError

Result = TypeVar("Result")

MIB = 1 << 20
_PACKAGES = ("lossgauge", "numpy", "numba", "pyarrow", "dask", "distributed")
_CHUNKS_IN_MEMORY = 16  # a worker's thread holds a few, and Dask spills at 60% of its limit
_POLL_SECONDS = 0.25


@contextmanager
def connected(client: Any) -> Iterator[Cluster]:
    """The cluster of a client, which stays open, or of an address, whose client does not."""
    if not isinstance(client, str):
        yield Cluster(client)
        return
    timeout = parse_timedelta(dask.config.get("lossgauge.connect-timeout", "10s"))
    try:
        own = distributed.Client(client, timeout=timeout, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ExecutionError(
            f"Cannot reach a Dask scheduler at {client}: {error}. Check the address, that the"
            " scheduler is running, and for tls:// the certificates in Dask's configuration."
        ) from None
    try:
        yield Cluster(own)
    finally:
        with suppress(OSError):
            own.close(timeout=timeout)


class Cluster:
    shared_memory = False

    def __init__(self, client: Any) -> None:
        self._client = client
        self._patience = parse_timedelta(dask.config.get("lossgauge.stall-timeout", "120s"))
        self._checked: set[str] = set()
        deadline = time.monotonic() + self._patience
        while not (workers := self._workers()):
            if time.monotonic() > deadline:
                raise self._stalled("it has no workers")
            time.sleep(_POLL_SECONDS)
        self.threads = sum(worker["nthreads"] for worker in workers.values())
        self._thread_bytes = min(
            (worker["memory_limit"] or 1 << 40) // worker["nthreads"] for worker in workers.values()
        )

    def chunk_bytes(self, moved_bytes: float) -> int:
        return int(max(min(128 * MIB, self._thread_bytes // _CHUNKS_IN_MEMORY), 4 * MIB))

    def workspace(self, moved_bytes: float) -> nullcontext[Workspace]:
        return nullcontext(Workspace())

    def run(self, graph: Graph, workspace: Workspace, progress: Progress) -> Sequence[Any]:
        # Holding a milestone's own future would keep its result on the cluster.
        ticks = [
            graph.add("tick", bool, dask.task_spec.TaskRef(key)).key for key in graph.milestones
        ]
        futures: list[Any] = []
        try:
            futures = self._ask(
                lambda: self._client.get(graph.tasks, [*graph.outputs, *ticks], sync=False)
            )
            outputs = futures[: len(graph.outputs)]
            self._wait(outputs, futures[len(outputs) :], progress)
            self._workers()  # any that joined late must match too
            return list(self._ask(lambda: self._client.gather(outputs)))
        except distributed.KilledWorker as error:
            raise ExecutionError(
                f"Workers died each time that they ran {error.task}, most likely out of memory."
                " Give each thread at least 1 GiB."
            ) from None
        finally:
            # Released tasks are forgotten unless another client needs them, as a persisted input is.
            for future in futures:
                future.release()

    def _wait(self, outputs: Sequence[Any], ticks: Sequence[Any], progress: Progress) -> None:
        changed = threading.Event()
        for future in outputs:
            future.add_done_callback(lambda _: changed.set())
        alive_at = asked_at = time.monotonic()
        while True:
            changed.wait(_POLL_SECONDS)
            changed.clear()
            for future in outputs:
                if future.status in ("error", "cancelled"):
                    self._ask(future.result)
            waiting = []
            for tick in ticks:
                if tick.status == "finished":
                    tick.release()
                    progress.advance()
                    alive_at = time.monotonic()
                else:
                    waiting.append(tick)
            ticks = waiting
            if all(future.status == "finished" for future in outputs):
                return
            if time.monotonic() - max(alive_at, asked_at) > min(self._patience / 4, 2):
                asked_at = time.monotonic()
                if not (trouble := self._trouble()):
                    alive_at = asked_at
                elif asked_at - alive_at > self._patience:
                    raise self._stalled(trouble)

    def _trouble(self) -> str:
        """Why no task is running, for any client; empty if one is."""
        workers = self._workers()
        if not workers:
            return "it has no workers"
        newest = self._ask(lambda: self._client.run_on_scheduler(time.time))
        heard = {
            a for a, worker in workers.items() if newest - worker["last_seen"] < self._patience
        }
        running = {address for address in heard if workers[address]["status"] == "running"}
        processing = self._ask(self._client.processing)
        if any(processing.get(address) for address in running):
            return ""
        if running != heard:
            return "workers are paused, most likely because their memory or scratch disk is full"
        return "workers have stopped answering" if heard != set(workers) else "no task is running"

    def _workers(self) -> dict[str, Any]:
        """The workers, each of which has been compared with this process once."""
        workers: dict[str, Any] = self._ask(lambda: self._client.scheduler_info(-1))["workers"]
        if new := sorted(workers.keys() - self._checked):
            here, probe = _version_probe()(), _version_probe()
            found = self._ask(lambda: self._client.run(probe, workers=new, on_error="ignore"))
            for address, there in found.items():
                if wrong := [name for name in here if here[name] != there[name]]:
                    both = ", ".join(f"{name} {there[name]} against {here[name]}" for name in wrong)
                    raise ExecutionError(
                        f"Worker {address} and this client run different versions: {both}."
                        " Install the same versions on both."
                    )
            self._checked.update(found)
        return workers

    def _ask(self, call: Callable[[], Result]) -> Result:
        """Call the scheduler from a thread of its own, since a frozen one never answers."""
        answer: Future[Result] = Future()

        def ask() -> None:
            try:
                answer.set_result(call())
            except BaseException as error:
                answer.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        try:
            answer.exception(self._patience)
        except TimeoutError:
            raise self._stalled("the scheduler or a worker does not answer") from None
        try:
            return answer.result()
        except (CommClosedError, ConnectionError, CancelledError) as error:
            raise self._lost(error) from None
        except Exception as error:
            if self._client.status != "running":
                raise self._lost(error) from None
            raise

    def _lost(self, error: BaseException) -> ExecutionError:
        return ExecutionError(f"The Dask scheduler was lost, or it cancelled the run: {error}")

    def _stalled(self, cause: str) -> ExecutionError:
        return ExecutionError(
            f"The cluster has made no progress for {self._patience:g} s: {cause}."
            " To wait longer, set DASK_LOSSGAUGE__STALL_TIMEOUT, for example to 10min."
        )


def _version_probe() -> Callable[[], dict[str, str]]:
    """A nested function pickles by value, so it also runs on a worker without lossgauge."""
    packages = _PACKAGES

    def versions() -> dict[str, str]:
        found = {"Python": ".".join(platform.python_version_tuple()[:2])}
        for package in packages:
            try:
                found[package] = version(package)
            except ImportError:
                found[package] = "missing"
        return found

    return versions
