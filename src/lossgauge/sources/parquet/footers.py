"""Look for a column's name in a footer without parsing it, which would take far longer."""

from collections.abc import Collection

from lossgauge.io.filesystem import FileSystem
from lossgauge.sources.fragments import Fragment

_TRAILER = 8  # The footer's length, and then PAR1.


def footer_mentions(filesystem: FileSystem, fragment: Fragment, names: Collection[str]) -> bool:
    """False only if the file has none of these columns, or cannot be read."""
    try:
        with filesystem.open(fragment.path) as file:
            end = file.size() - _TRAILER
            length = int.from_bytes(file.read_at(4, max(end, 0)), "little")
            footer = file.read_at(length, end - length) if length <= end else b""
    except OSError:
        return False
    return any(_as_stored(name) in footer for name in names)


def _as_stored(name: str) -> bytes:
    """Thrift puts a text's length before it, in one byte if it is below 128."""
    text = name.encode(errors="surrogateescape")
    return bytes([len(text)]) + text if len(text) < 128 else text
