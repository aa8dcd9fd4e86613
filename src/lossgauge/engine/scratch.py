"""Where the embedded scheduler holds runs: memory up to a budget, then scratch files."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import IO

import numpy as np

from lossgauge.arrays import Floats
from lossgauge.engine.memory import SlabPool
from lossgauge.engine.outbox import Workspace
from lossgauge.engine.runs import Run
from lossgauge.errors import ExecutionError


@dataclass
class _File:
    handle: IO[bytes]
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class _Spilled:
    file: _File
    start: int
    shape: tuple[int, ...]
    nbytes: int = 0  # none of it is in memory

    def __getitem__(self, rows: slice) -> Floats:
        first, stop, _ = rows.indices(self.shape[0])
        records = np.empty((stop - first, self.shape[1]))
        if first == stop:
            return records
        with self.file.lock:
            self.file.handle.seek(self.start + first * records.strides[0])
            read = self.file.handle.readinto(records.data)  # type: ignore[attr-defined]
        if read != records.nbytes:
            raise ExecutionError("A scratch file was cut short during the run.")
        return records


class Scratch(Workspace):
    """The files have no name, so no one else can open them and they cannot outlive the process."""

    def __init__(self, budget: float, folder: str | None, slabs: SlabPool | None = None) -> None:
        self._slabs = slabs
        self._budget, self._folder = budget, folder
        self._lock = threading.Lock()
        self._files: dict[int, _File] = {}  # one for each thread, so that writes do not queue
        self._abandoned = False

    def slab(self, size: int) -> Floats:
        return self._slabs.take(size) if self._slabs else super().slab(size)

    def reserve(self, size: int) -> bool:
        with self._lock:
            fits = size <= self._budget
            self._budget -= size * fits
        return fits

    def keep(self, run: Run) -> Run:
        if self.reserve(run.nbytes):
            return run
        with self._explained():
            thread = threading.get_ident()
            if thread not in self._files:
                self._files[thread] = _File(tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
            file = self._files[thread]
            with file.lock:
                start = file.handle.seek(0, 2)
                file.handle.write(run.records[:].data)
                file.handle.flush()
        return replace(run, records=_Spilled(file, start, run.records.shape))

    def check(self) -> None:
        if self._abandoned:
            raise CancelledError

    def abandon(self) -> None:
        self._abandoned = True

    def close(self) -> None:
        for file in self._files.values():
            with suppress(OSError):  # a write that failed, failing again
                file.handle.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ExecutionError(
                f"The sort does not fit in memory_limit, and writing to the scratch disk at"
                f" {self._folder or tempfile.gettempdir()} failed: {error.strerror}. Free space"
                " there, point DASK_TEMPORARY_DIRECTORY at a larger disk, or raise memory_limit."
            ) from None
