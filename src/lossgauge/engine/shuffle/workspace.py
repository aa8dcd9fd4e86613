"""How a pass is laid out, and what its tasks may ask of their scheduler."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from lossgauge.arrays import Integers
from lossgauge.engine.shuffle.packing import Unpacker, WeightPacking
from lossgauge.engine.shuffle.runs import Received, Run, RunMerger, Shard, Stream, require_rows

PACKED = "packed"


@dataclass(frozen=True)
class Layout:
    """How a pass reads its rows, and where its records go."""

    batch_rows: int
    streams: Mapping[Hashable, Stream] = field(default_factory=dict)
    packings: Mapping[Hashable, WeightPacking] = field(default_factory=dict)
    """Of each stream `name` that sends most of its rows in the stream `(name, PACKED)`."""
    run_bytes: int = 0
    """The most that a scan holds before it offers its runs to the workspace."""
    groups: int = 0
    """The tasks that receive records."""
    group_bytes: int = 0
    moved_bytes: float = 0
    """An estimate of all the records."""
    has_room: bool = False
    """Whether memory holds them with plenty to spare."""
    reserved_bytes: float = 0
    """An estimate of all else that grows with the job, such as sums for each level."""

    def receive(self, name: Hashable, shard: Shard, group: int, sent_rows: Integers) -> Received:
        """One group of a stream, checked against the rows that the scans sent to every range."""

        def merger(name: Hashable) -> RunMerger:
            return self.streams[name].merger(shard.runs[name], group, group + 1)

        whole, packing = merger(name), self.packings.get(name)
        received = Unpacker(whole, merger((name, PACKED)), packing) if packing else whole
        require_rows(received.rows(), sent_rows[slice(*self.streams[name].groups[group:][:2])])
        return received


class Workspace:
    """On a cluster it does nothing, since Dask itself spills and cancels."""

    def reserve(self, size: int) -> bool:
        """Whether this many more bytes may stay in memory until the end of the pass."""
        return True

    def keep(self, merger: RunMerger) -> Run:
        """One run of all these records, in a form that may be held until the end of the pass."""
        return merger.merged()

    def check(self) -> None:
        """Raise if the pass has been abandoned."""

    def abandon(self) -> None:
        """Make running tasks stop at their next batch."""
