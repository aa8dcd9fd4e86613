"""Where a scan task puts the rows that it sends through the shuffle."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers
from lossgauge.engine.shuffle.runs import Run
from lossgauge.engine.shuffle.workspace import PACKED, Layout, Workspace
from lossgauge.engine.spans import offsets_of
from lossgauge.kernels.scatter import count_slots, scatter

_LARGE_RUN_FLOATS = 1 << 15
_FLOATS_PER_RANGE = 16  # with fewer, a run's offsets would be much of its size


class ShuffleWriter:
    """Each batch is scattered while it is in cache, and becomes a run.

    Large runs lie side by side in one slab, whose huge pages are cheap to fault in, and stay
    there if memory allows. All others are merged, so that receivers read few and long spans.
    """

    def __init__(self, layout: Layout, workspace: Workspace) -> None:
        self._layout, self._workspace = layout, workspace
        self._kept: dict[Hashable, list[Run]] = {name: [] for name in layout.streams}
        self._start()

    def write(
        self, stream: Hashable, columns: Sequence[Floats], slots: Codes, counts: Integers
    ) -> None:
        """Send each row in slot `2 r` to range `r`, which has `counts[r]` of them.

        It may change `slots`.
        """
        if packing := self._layout.packings.get(stream):
            words, misfits = packing.pack(columns[0], columns[1], slots)
            misfit_slots = slots.take(misfits)
            misfit_counts = count_slots(misfit_slots, 2 * len(counts))[::2]
            slots[misfits] = 1  # odd, so not moved
            self._scatter((stream, PACKED), [words, *columns[2:]], slots, counts - misfit_counts)
            columns = [each.take(misfits) for each in columns]
            slots, counts = misfit_slots, misfit_counts
        self._scatter(stream, columns, slots, counts)

    def _scatter(
        self, stream: Hashable, columns: Sequence[Floats], slots: Codes, counts: Integers
    ) -> None:
        offsets = offsets_of(counts * self._layout.streams[stream].sent)
        if not offsets[-1]:
            return
        floats = int(offsets[-1]) * len(columns)
        run_bytes = 8 * floats + offsets.nbytes
        if self._pending_bytes + run_bytes > self._layout.run_bytes:
            self._flush()
        self._pending_bytes += run_bytes
        large = floats >= max(_LARGE_RUN_FLOATS, _FLOATS_PER_RANGE * len(counts))
        space = self._slab_space(floats) if large else np.empty(floats)
        records = space.reshape(-1, len(columns))
        scatter(records, offsets, slots, columns)
        (self._large if large else self._small)[stream].append(Run(records, offsets))

    def close(self) -> dict[Hashable, list[Run]]:
        """The runs of each stream."""
        self._flush()
        return self._kept

    def _start(self) -> None:
        self._large: dict[Hashable, list[Run]] = {name: [] for name in self._kept}
        self._small: dict[Hashable, list[Run]] = {name: [] for name in self._kept}
        self._slab: Floats | None = None
        self._pending_bytes = 0

    def _flush(self) -> None:
        large_bytes = sum(run.nbytes for runs in self._large.values() for run in runs)
        destination = self._kept if self._workspace.reserve(large_bytes) else self._small
        for name, stream in self._layout.streams.items():
            destination[name].extend(self._large[name])
            if self._small[name]:
                self._kept[name].append(self._workspace.keep(stream.merger(self._small[name])))
        self._start()

    def _slab_space(self, floats: int) -> Floats:
        if self._slab is None:
            self._slab = np.empty(self._layout.run_bytes // 8)
        if floats > len(self._slab):
            return np.empty(floats)
        space, self._slab = self._slab[:floats], self._slab[floats:]
        return space
