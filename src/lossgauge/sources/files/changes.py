"""Notice a file that is written to while it is being scored."""

from lossgauge.errors import DataError
from lossgauge.io.filesystem import FileSystem
from lossgauge.sources.fragments import Fragment


def require_unchanged(filesystem: FileSystem, fragment: Fragment) -> None:
    now = filesystem.stat(fragment.path)
    if now and (now.size, now.version) == (fragment.size, fragment.version):
        return
    hint = "" if now or filesystem.remote else " On a cluster, every worker must see this path."
    raise DataError(
        f"{filesystem.show(fragment.path)} {'changed' if now else 'vanished'} during the run. "
        f"Run again when nothing is writing to it.{hint}"
    ) from None
