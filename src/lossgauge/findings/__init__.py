"""The verdict in plain words, from a report's tables alone. It claims only what it tested."""

import numpy as np
import pyarrow as pa

from lossgauge.findings import calibration, caveats, headline, level, reversals, weak_spots
from lossgauge.findings.evidence import Evidence, Finding
from lossgauge.sources.arrow import from_texts
from lossgauge.tables import Tables

SCHEMA = pa.schema([(name, pa.string()) for name in Finding._fields])


@np.errstate(all="ignore")  # an undefined figure is NaN, which passes no test
def judge(tables: Tables) -> pa.Table:
    """The findings, most important first. The first names the winner, if there is one."""
    evidence = Evidence(tables)
    found = [
        headline.finding(evidence),
        *reversals.findings(evidence),
        *level.findings(evidence),
        *calibration.findings(evidence),
        *weak_spots.findings(evidence),
        *caveats.exclusions(evidence),
        *caveats.findings(evidence),
    ]
    columns = [from_texts(texts) for texts in zip(*found, strict=True)]
    return pa.Table.from_arrays(columns, schema=SCHEMA)
