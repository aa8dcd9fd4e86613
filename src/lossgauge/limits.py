"""Sizes past which a run is refused rather than left to exhaust memory."""

MAX_LEVELS = 200_000
"""Levels of one `by` entry."""

MAX_BUCKETS = 100_000
"""Buckets of one lift curve."""

MAX_LEVEL_BUCKETS = 5_000_000
"""Levels times buckets, for one `by` entry."""

MAX_KNOTS = 25_000_000
"""Points of the curves that one model's Gini standard errors read, over all levels."""

MAX_FIT_BLOCKS, MAX_FIT_BLOCKS_PER_LEVEL = 100_000, 200
"""Blocks of one model's isotonic fit. Noisy outcomes make about the cube root of the claims."""
