"""The findings, word for word."""

from collections.abc import Iterator

from lossgauge.render.section import Chapter, Exhibit, Section, Statement
from lossgauge.render.view import View


def exhibits(view: View) -> Iterator[Exhibit]:
    yield Exhibit(
        statements=[Statement(row["kind"], row["text"]) for row in view.select("findings")]
    )


def definitions(view: View) -> dict[str, str]:
    return {
        "Beyond chance": "Chance alone would give such a result less than 5% of the time, counting"
        " all the tests of that kind of finding together. Intervals, and the p-values of"
        " differences, each stand alone, so about one in twenty will stand out by chance."
        " Differences between models are paired, and the models are taken as fixed."
    }


SECTION = Section(
    table="findings", chapter=Chapter.ANSWER, order=0, exhibits=exhibits, definitions=definitions
)
