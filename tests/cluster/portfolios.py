"""The rows that these tests score, and a fingerprint of the result."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import lossgauge

OPTIONS = {
    "actual": "claims",
    "predicted": "rate",
    "exposure": "exposure",
    "predicted_as": "rate",
    "target": "frequency",
    "intervals": True,
}


def portfolio(rows):
    random = np.random.default_rng(0)
    rate, exposure = random.gamma(2, 0.05, rows), random.uniform(0.1, 1, rows)
    claims, region = random.poisson(rate * exposure), random.integers(3, size=rows)
    return pa.table({"claims": claims, "rate": rate, "exposure": exposure, "region": region})


def write(table, folder, files, **options):
    folder.mkdir(exist_ok=True)
    rows = len(table) // files
    for number in range(files):
        path = folder / f"part-{number}.parquet"
        pq.write_table(table.slice(number * rows, rows), path, use_dictionary=False, **options)
    return folder


def bits_of(report):
    """Equal for two reports only if every figure is, since `repr` gives each float in full."""
    tables = {name: table.to_pydict() for name, table in report.tables().items()}
    return hashlib.sha256(repr(tables).encode()).hexdigest()


def bits(data, **options):
    return bits_of(lossgauge.evaluate(data, **(OPTIONS | options)))
