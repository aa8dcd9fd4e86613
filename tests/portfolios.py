"""Seeded portfolios in the shapes that break a distributed sort, and ways to store them."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not SHARED_DATA.exists(), reason="no ../shared/data")

SCORES = {
    "distinct": lambda random, p: p,
    "tariff": lambda random, p: np.exp(np.round(np.log(p), 1)),
    "pairs": lambda random, p: np.resize(p[: len(p) // 2 + 1], len(p)),
    "one giant tie": lambda random, p: np.where(random.random(len(p)) < 0.8, 0.1, p),
    "constant": lambda random, p: np.full(len(p), 0.1),
    "sorted": lambda random, p: np.sort(p),
    "sliver": lambda random, p: 0.1 + np.spacing(0.1) * random.integers(0, 2 * len(p), len(p)),
    "sliver and outliers": lambda random, p: np.where(
        random.random(len(p)) < 0.02, 10.0 ** random.integers(-40, 40, len(p)), 1 + p * 1e-9
    ),
    "negative": lambda random, p: np.round(np.log(p) + 2, 2) * random.choice([1, -1], len(p)),
}
ACTUALS = {
    "few claims": lambda random, n: random.poisson(0.1, n) / random.integers(1, 9, n),
    "no claims": lambda random, n: np.zeros(n),
    "every row a claim": lambda random, n: random.gamma(2, 500, n),
    "heavy tail": lambda random, n: random.pareto(0.7, n) * (random.random(n) < 0.3),
    "recoveries": lambda random, n: random.normal(1, 2, n) * (random.random(n) < 0.5),
    "lapses": lambda random, n: (random.random(n) < 0.3) * 1.0,
}
WEIGHTS = {
    "none": lambda random, n: None,
    "days": lambda random, n: random.integers(1, 366, n) / 365,
    "some zero": lambda random, n: random.integers(0, 3, n) * 1.0,
    "vast range": lambda random, n: 10.0 ** random.uniform(-30, 30, n),
}


def arrays(seed, rows, scores="distinct", actuals="few claims", weights="days"):
    random = np.random.default_rng(seed)
    pred = SCORES[scores](random, np.exp(random.normal(-2, 0.5, rows)))
    return ACTUALS[actuals](random, rows), pred, WEIGHTS[weights](random, rows)


def book(seed, rows):
    """A motor book with a true rate, two noisy models of it, and rating factors."""
    random = np.random.default_rng(seed)
    exposure = random.integers(1, 366, rows) / 365
    rate = np.exp(random.normal(-1, 0.6, rows))
    claims = random.poisson(rate * exposure)
    return pa.table(
        {
            "exposure": exposure,
            "claims": claims,
            "amount": random.gamma(np.maximum(claims, 1e-9), 900) * (claims > 0),
            "glm": np.exp(np.round(np.log(rate) + random.normal(0, 0.4, rows), 1)),
            "gbm": rate * np.exp(random.normal(0, 0.2, rows)),
            "severity": random.uniform(700, 1100, rows),
            "premium": exposure * random.uniform(200, 600, rows),
            "region": np.array(["north", "south", "east"])[random.integers(0, 3, rows)],
            "age": random.integers(18, 90, rows),
        }
    )


FREQUENCY = {
    "actual": "claims",
    "exposure": "exposure",
    "predicted_as": "rate",
    "target": "frequency",
}


def random_edges(random, rows, pieces):
    """Where to cut the rows. Edges may coincide, which leaves a piece empty."""
    inner = np.sort(random.integers(0, rows + 1, pieces - 1)).tolist()
    return [0, *inner, *inner[-1:], rows]


def write_split(table, folder, edges, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for index, (start, stop) in enumerate(pairwise(edges)):
        pq.write_table(table[start:stop], folder / f"part-{index}.parquet", **options)
    return folder
