"""A quick first cut of the points that cannot be on a curve's upper hull."""

import numpy as np

from lossgauge.arrays import Floats, Integers
from lossgauge.kernels.compiler import f8, helper, i8, kernel, reads, unsigned

_ERROR = 2.0**-48  # well above the rounding of the coordinates and of the cross product
_ANCHOR_STEP = 32

Points = tuple[Floats, Floats, Floats]


@helper
def _surely_below(points: Points, left: int, middle: int, right: int) -> bool:
    """Whether the middle point is under the chord, whatever the rounding."""
    (x, y, size), left, middle, right = points, unsigned(left), unsigned(middle), unsigned(right)
    run, rise = x[right] - x[left], y[right] - y[left]
    part_run, part_rise = x[middle] - x[left], y[middle] - y[left]
    doubt = x[right] * (abs(rise) + abs(part_rise)) + size[right] * run
    doubt += _ERROR * x[right] * size[right]
    below: bool = part_run * rise - part_rise * run > _ERROR * doubt + 1e-300
    return below


@helper
def _push(points: Points, point: int, stack: Integers, floor: int, count: int) -> int:
    while count - floor >= 2 and _surely_below(points, stack[count - 2], stack[count - 1], point):
        count -= 1
    stack[count] = point
    return count + 1


@kernel(reads(f8), reads(f8), reads(f8), reads(i8, 2), reads(i8))
def hull_candidates(
    x: Floats, y: Floats, size: Floats, steps: Integers, starts: Integers
) -> Integers:
    """The points of each span that rounding cannot rule out, among those whose step is not zero.

    `size` bounds the magnitudes that were rounded to make `y`. The hull of a few anchors comes
    first: nearly all points lie under it, and are dropped without a branch to mispredict.
    """
    points, count = (x, y, size), 0
    kept, anchors = np.empty(len(x), np.int64), np.empty(len(x) // _ANCHOR_STEP + 1, np.int64)
    for span in range(len(starts) - 1):
        floor, corners, edge = count, 0, 0
        for point in range(starts[span], starts[span + 1], _ANCHOR_STEP):
            corners = _push(points, point, anchors, 0, corners)
        for point in range(starts[span], starts[span + 1]):
            if edge < corners and point == anchors[edge]:
                edge += 1
            elif edge < corners and _surely_below(points, anchors[edge - 1], point, anchors[edge]):
                continue
            step = 0
            for place in range(steps.shape[1]):
                step |= steps[point, place]
            if step:
                count = _push(points, point, kept, floor, count)
    return kept[:count]
