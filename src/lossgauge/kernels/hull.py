"""A quick first cut of the points that cannot be on a curve's upper hull."""

import numpy as np

from lossgauge.arrays import Floats, Integers
from lossgauge.kernels.compiler import f8, i8, kernel, reads

_ERROR = 2.0**-48  # well above the rounding of the coordinates and of the cross product


@kernel(reads(f8), reads(f8), reads(f8), reads(i8, 2), reads(i8))
def hull_candidates(
    x: Floats, y: Floats, size: Floats, steps: Integers, starts: Integers
) -> Integers:
    """The points of each span that rounding cannot rule out, among those whose step is not zero.

    `size` bounds the magnitudes that were rounded to make `y`.
    """
    kept = np.empty(len(x), np.int64)
    count = 0
    for span in range(len(starts) - 1):
        floor = count
        for point in range(starts[span], starts[span + 1]):
            step = 0
            for place in range(steps.shape[1]):
                step |= steps[point, place]
            if step == 0:
                continue
            while count - floor >= 2:
                left, middle = kept[count - 2], kept[count - 1]
                run, rise = x[point] - x[left], y[point] - y[left]
                part_run, part_rise = x[middle] - x[left], y[middle] - y[left]
                doubt = x[point] * (abs(rise) + abs(part_rise)) + size[point] * run
                doubt += _ERROR * x[point] * size[point]
                if not part_run * rise - part_rise * run > _ERROR * doubt + 1e-300:
                    break
                count -= 1
            kept[count] = point
            count += 1
    return kept[:count]
