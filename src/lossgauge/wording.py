"""Numbers and users' names as text. An undefined number reads `n/a`."""

import re
from collections.abc import Mapping, Sequence

UNDEFINED = "n/a"

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that cannot steer a terminal: control characters are spelled out, as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def figure(value: float | None, digits: int = 6, sign: str = "") -> str:
    """At least `digits` significant digits. With `sign="+"`, positive values show their sign."""
    if value is None:
        return UNDEFINED
    if value == 0:
        return "0"
    scientific = f"{value:{sign}.{digits - 1}e}"
    if not 1e-7 <= abs(value) < 1e15:
        return scientific
    return f"{value:{sign},.{max(digits - 1 - int(scientific.partition('e')[2]), 0)}f}"


def amount(value: float | None) -> str:
    """A count, or a total of exposure or money: whole, or to two decimals."""
    if value is None or 0 < abs(value) < 1 or abs(value) >= 1e15:
        return figure(value, 3)
    return f"{value:,.2f}".removesuffix(".00")


def percent(share: float | None) -> str:
    return UNDEFINED if share is None else f"{figure(100 * share, 3)}%"


def p_value(value: float | None) -> str:
    return UNDEFINED if value is None else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str], most: int = 6) -> str:
    """`a, b and c`, or the first few and how many more."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def labelled(name: str, labels: Mapping[str, str] | None) -> str:
    """The label that the user gave to a model or column, or to each column of `a*b`."""
    labels = labels or {}
    return labels.get(name) or "*".join(labels.get(part, part) for part in name.split("*"))


def level_name(level: str | None) -> str:
    """A level as it reads. Quotes tell text apart from a missing key, and show padding."""
    if level is None:
        return "(missing)"
    return f'"{level}"' if level in ("", "(missing)") or level != level.strip() else level
