"""The errors that lossgauge raises on purpose. Each message is complete without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class LossgaugeError(Exception):
    """Base of every error below."""


class UsageError(LossgaugeError, ValueError):
    """The call or configuration is wrong, or asks for more than a stated limit."""


class DataError(LossgaugeError, ValueError):
    """The data cannot be scored as it is."""


class InputNotFoundError(UsageError, DataError):
    """The call names a path or column that the data does not have."""


class ExecutionError(LossgaugeError, RuntimeError):
    """The cluster, disk or store failed during the run."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, after a space; empty if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
