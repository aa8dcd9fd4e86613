"""Shorter records, where weights take few values, as exposures in days and claim counts do.

Packed records go in a stream of their own. Rows that do not fit one stay in the stream of whole
records, and the receiver takes both as one. So the sample sets only the memory, never a figure.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lossgauge.arrays import Codes, Floats, Integers, Mask
from lossgauge.engine.shuffle.runs import Run, RunMerger
from lossgauge.engine.shuffle.sample import Sample
from lossgauge.engine.shuffle.splitters import Splitters
from lossgauge.engine.spans import offsets_of
from lossgauge.kernels import packing as loops

_LEAST_SAVED_BYTES = 16 << 20
_LEAST_SHARE = 0.6  # of all a sort's rows, since each is looked at whether it is packed or not
_SPARE_BITS = 4  # so that few weights share a place
_MOST_PLACE_BITS = 15


@dataclass(frozen=True)
class WeightPacking:
    """How one stream's scores and weights become single words: see `kernels/packing.py`."""

    bounds: Integers
    """Of each range."""
    is_wide: Mask
    """For each slot, whether its keys lie too far from their bound for a word."""
    table: Integers
    """The bits of the weight in each place."""
    place_bits: int

    @classmethod
    def choose(cls, sample: Sample, splitters: Splitters, of_losses: bool) -> WeightPacking | None:
        """None unless most of the sort's rows would move in this stream, and fit."""
        all_rows, sample = sample.rows.sum(), sample.take(sample.has_loss == of_losses)
        if 8 * sample.rows.sum() <= _LEAST_SAVED_BYTES:
            return None
        weights, sightings = np.unique(sample.weights, return_counts=True)
        weights = weights[np.argsort(sightings)][np.sort(sightings) > 1]
        place_bits = min(len(weights).bit_length() + _SPARE_BITS, _MOST_PLACE_BITS)
        table, marks = np.full(1 << place_bits, np.nan).view(np.int64), splitters.marks
        loops.fill_table(table, weights.view(np.int64), place_bits)  # the commonest last
        is_wide = np.zeros(marks.slot_count, bool)
        is_wide[2::2] = np.diff(marks.keys).view(np.uint64) >> np.uint64(64 - place_bits) > 0
        is_wide[2 * marks.starts[:-1]] = True  # a level's first range has no upper end
        packing = cls(marks.keys, is_wide, table, place_bits)

        slots = marks.slots_of_mixed(sample.scores, sample.levels.astype(np.uint32))
        packed = (slots % 2 == 0) & splitters.sent[slots // 2]
        packed[packing.pack(sample.scores, sample.weights, slots)[1]] = False
        return packing if sample.rows[packed].sum() >= _LEAST_SHARE * all_rows else None

    def pack(self, scores: Floats, weights: Floats, slots: Codes) -> tuple[Floats, Integers]:
        """Each row's word, typed as a float, and the rows that do not fit one."""
        bits = scores.view(np.int64), weights.view(np.int64)
        words, misfits = loops.pack(*bits, slots, self.is_wide, self.table, self.place_bits)
        return words.view(np.float64), misfits


class Unpacker:
    """The whole and the packed records of the same ranges, to be taken as whole ones."""

    def __init__(self, whole: RunMerger, packed: RunMerger, packing: WeightPacking) -> None:
        self.first, self._whole, self._packed, self._packing = whole.first, whole, packed, packing
        self._rows = whole.rows() + packed.rows()

    def rows(self) -> Integers:
        return self._rows

    def take(self, ranges: Integers) -> Run:
        offsets, packing = offsets_of(self._rows[ranges]), self._packing
        records = np.empty((offsets[-1], self._whole.width))
        cursors, packed = offsets[:-1].copy(), self._packed.take(ranges)
        self._whole.copy(ranges, records, cursors)
        loops.unpack(
            records.view(np.int64),
            cursors,
            packed.records[:].view(np.int64),
            packed.offsets,
            packing.bounds[self.first + ranges],
            packing.table,
            packing.place_bits,
        )
        return Run(records, offsets)
