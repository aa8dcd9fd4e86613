"""No export replaces its input, or becomes a part of it."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from lossgauge.errors import UsageError
from lossgauge.io.paths import local_path

_CSV_SUFFIXES = (".csv", ".tsv", ".txt")


def protect(file: Path, data: Mapping[str, Any]) -> None:
    """`data` is as in a result's settings: its `paths` and, once they were opened, their `kind`."""
    suffix = file.suffix.lower()
    is_data = suffix == ".parquet" or (suffix in _CSV_SUFFIXES and data.get("kind") == "CSV")
    below = ("**",) if is_data else ()
    for given in data.get("paths", ()):
        patterns = [(*names, *below) for names in _spellings(given)]
        if any(_fits(names, each) for names in _spellings(str(file)) for each in patterns):
            raise UsageError(
                f"Cannot write {file}: it would replace the input {given}, or be read as part"
                " of it next time. Choose another place."
            )


def _spellings(place: str) -> set[tuple[str, ...]]:
    """The names along a path: as given, and with its links followed."""
    path = Path(local_path(place))
    return {path.parts, path.resolve().parts}


def _fits(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """`Path.match` takes `**` for one folder, and cannot take `[` literally."""
    if not pattern:
        return not names
    step, *rest = pattern
    if step == "**":
        return any(_fits(names[start:], rest) for start in range(len(names) + 1))
    return bool(names) and (names[0] == step or fnmatch(names[0], step)) and _fits(names[1:], rest)
