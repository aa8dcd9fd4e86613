"""Where a report goes: to stdout, and to the files of `--output`."""

from collections.abc import Sequence

import typer

from lossgauge.render import exports
from lossgauge.render.text import printable
from lossgauge.report import Report


def check_outputs(outputs: Sequence[str] | None, inputs: Sequence[str]) -> None:
    for output in outputs or ():
        exports.checked(output, inputs)


def deliver(report: Report, style: str, outputs: Sequence[str] | None) -> None:
    # Files come first, so a closed pipe cannot lose them. A full disk still prints the figures.
    try:
        for output in outputs or ():
            written = ", ".join(map(str, report.write(output)))
            typer.echo(printable(f"Wrote {written}"), err=True)
    finally:
        typer.echo(report.to_json() if style == "json" else str(report))
