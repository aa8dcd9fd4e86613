"""Flags that several commands share."""

from collections.abc import Sequence
from typing import Annotated, Literal

from typer import Option

from lossgauge.errors import UsageError

Format = Annotated[Literal["table", "json"], Option("--format", help="What to print on stdout.")]
Outputs = Annotated[
    list[str] | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Also write a .html, .json, .csv or .parquet file. Repeatable.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask scheduler. Default: threads on this machine."),
]
MemoryLimit = Annotated[
    str | None,
    Option(metavar="SIZE", help="Without --scheduler, such as 2GiB. Default: half of the memory."),
]
Progress = Annotated[
    bool | None,
    Option("--progress/--no-progress", help="A bar on stderr. Default: on in a terminal."),
]
StorageOptions = Annotated[
    list[str] | None,
    Option(
        "--storage-option",
        metavar="KEY=VALUE",
        help="Passed to fsspec for a URL, such as anon=true. Repeatable.",
    ),
]


def storage_options_of(pairs: Sequence[str] | None) -> dict[str, object]:
    """Values are text, except `true`, `false` and a JSON object."""
    import json

    options: dict[str, object] = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        # The messages leave the value out, since it may be a secret.
        if not key or not equals:
            raise UsageError("--storage-option takes KEY=VALUE.")
        try:
            switches = {"true": True, "false": False}
            options[key] = json.loads(text) if text[:1] == "{" else switches.get(text.lower(), text)
        except ValueError:
            raise UsageError(f"--storage-option {key} starts with {{ but is not JSON.") from None
    return options
