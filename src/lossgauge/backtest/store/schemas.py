"""The folders of a store, and the columns of the files in each. A column is never taken away."""

from typing import Any

import pyarrow as pa

FORMAT_VERSION = 2

FIGURES, REFERENCES, PROVISIONAL = "figures", "_references", "_provisional"
MIXES, DRIFT, WEAK_SPOTS = "_mixes", "_drift", "_weak_spots"
INPUTS, RUNS, POSTED = "_inputs", "_runs", "_posted"

Row = dict[str, Any]

_TEXT, _COUNT, _NUMBER, _DATE = pa.string(), pa.int64(), pa.float64(), pa.date32()


def _schema(*groups: tuple[str, pa.DataType]) -> pa.Schema:
    return pa.schema([(name, kind) for names, kind in groups for name in names.split()])


CELL = ("segment", "level", "model", "metric")
"""The columns that tell one figure of a period from another."""

HISTORY_COLUMNS = ("period", *CELL, "value", "stderr", "note", "low", "high")

_FIGURES = _schema(
    ("period segment level model metric", _TEXT),
    ("value stderr", _NUMBER),
    ("note", _TEXT),
    ("rows claims excluded", _COUNT),
    ("weight actual effective_claims", _NUMBER),
    ("fingerprint", _TEXT),
    # Since format 2:
    ("low high expected uncapped_value uncapped_stderr invalid_share", _NUMBER),
    ("periods", _COUNT),
)

SCHEMAS = {
    FIGURES: _FIGURES,
    REFERENCES: _FIGURES.append(pa.field("first_day", _DATE)),
    PROVISIONAL: _FIGURES,
    MIXES: _schema(
        ("period fingerprint column model bands level", _TEXT),
        ("weight effective_rows", _NUMBER),
        ("periods", _COUNT),
        ("first_day", _DATE),
    ),
    DRIFT: _schema(
        ("period fingerprint column model", _TEXT),
        ("psi effective_rows", _NUMBER),
        ("levels", _COUNT),
        ("level", _TEXT),
        ("share reference_share", _NUMBER),
    ),
    WEAK_SPOTS: _schema(
        ("period fingerprint model where", _TEXT),
        ("rows", _COUNT),
        ("weight actual expected actual_to_expected excess p_value", _NUMBER),
    ),
    INPUTS: _schema(
        ("file", _TEXT),
        ("size", _COUNT),
        ("version periods", _TEXT),
        ("undated_rows", _COUNT),
        ("undated_example", _TEXT),
        # Since format 2:
        ("first_day", _DATE),
    ),
    RUNS: _schema(
        ("run period fingerprint", _TEXT),
        ("due as_of", _DATE),
        ("version settings rules reference_fingerprints inputs", _TEXT),
        ("undated_rows", _COUNT),
        # Since format 2:
        ("results_version table_version", _COUNT),
        ("mix_fingerprint wording alarms stage provisional drift weak_spots", _TEXT),
        ("known_share known_share_now", _NUMBER),
        ("newly_breached", pa.bool_()),
    ),
    POSTED: _schema(("run", _TEXT)),
}
