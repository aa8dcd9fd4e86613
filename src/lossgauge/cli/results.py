"""Where a result goes: to stdout, and to the files of `--output`."""

from collections.abc import Sequence

import typer

from lossgauge.errors import UsageError
from lossgauge.io.atomic import destination
from lossgauge.render.exports.inputs import protect
from lossgauge.render.result import SUFFIXES, Result
from lossgauge.wording import printable


def check_outputs(outputs: Sequence[str] | None, inputs: Sequence[str]) -> None:
    for output in outputs or ():
        protect(destination(output, SUFFIXES), {"paths": inputs})


def deliver(result: Result, style: str, details: bool, outputs: Sequence[str] | None) -> None:
    """Files come first, so a closed pipe cannot lose them. One that fails costs nothing else."""
    failures: list[Exception] = []
    for output in outputs or ():
        try:
            written = ", ".join(map(str, result.write(output)))
        except (UsageError, OSError) as error:
            failures.append(error)
        else:
            typer.echo(printable(f"Wrote {written}"), err=True)
    typer.echo(result.to_json() if style == "json" else result.to_text(details))
    if failures:
        raise failures[0]
