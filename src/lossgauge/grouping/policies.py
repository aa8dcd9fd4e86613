"""Policy identifiers of any type as 64-bit identities, the same in every file and process."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lossgauge.arrays import Integers, Mask
from lossgauge.kernels.identities import text_identities
from lossgauge.sources import arrow
from lossgauge.sources.values.columns import encoded, labels, plain


def policy_identities(chunks: Sequence[pa.Array]) -> tuple[Integers, Mask]:
    """Each row's identity, and whether it has none: its identifier is null, NaN or blank.

    Values with one label, such as 2, 2.0 and "2", share an identity. A whole number that fits
    int64 is its own, and any other label is hashed: among 25 million policies, two share a hash
    with a chance of 1 in 59,000.
    """
    pairs = [_of_chunk(chunk) for chunk in chunks]
    if len(pairs) == 1:
        return pairs[0]
    return np.concatenate([pair[0] for pair in pairs]), np.concatenate([pair[1] for pair in pairs])


def _of_chunk(values: pa.Array) -> tuple[Integers, Mask]:
    if not pa.types.is_dictionary(values.type):
        values = plain(values)
        if arrow.is_text(values.type):
            return _of_text(values)
        if (whole := _as_int64(values)) is not None:
            return arrow.to_numpy(whole), _nulls(whole)
    elif len(values.dictionary) > len(values):
        return _of_chunk(arrow.decoded(values))
    positions, dictionary = encoded(values)
    if not pa.types.is_dictionary(values.type):
        dictionary = arrow.from_texts(labels(dictionary))
    identities, missing = _of_chunk(dictionary)
    return np.append(identities, 0).take(positions), np.append(missing, True).take(positions)


def _as_int64(values: pa.Array) -> pa.Array | None:
    """None unless all are whole numbers that fit."""
    kind = values.type
    if pa.types.is_floating(kind):  # pandas holds integers so where some are missing.
        import pyarrow.compute as pc

        values = values.cast(pa.float64())
        values = pc.if_else(pc.is_nan(values), pa.nulls(len(values), pa.float64()), values)
    elif not (pa.types.is_integer(kind) or pa.types.is_decimal(kind)):
        return None
    try:
        return values.cast(pa.int64())
    except pa.ArrowInvalid:
        return None


def _of_text(texts: pa.Array) -> tuple[Integers, Mask]:
    texts = texts.cast(pa.large_string())
    _, offsets, characters = texts.buffers()
    ends = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    identities = np.empty(len(texts), np.int64)
    text_identities(np.frombuffer(characters or b"", np.uint8), ends, identities)
    return identities, (ends[1:] == ends[:-1]) | _nulls(texts)


def _nulls(values: pa.Array) -> Mask:
    return arrow.to_mask(values.is_null()) if values.null_count else np.zeros(len(values), bool)
