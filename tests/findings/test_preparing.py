"""The manual's recipe gives what a loop over the claims gives, on a book with every trap in it."""

import re
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

PAGE = (Path(__file__).parents[2] / "docs" / "preparing.md").read_text()


def day(number):
    return date(2024, 1, 1) + timedelta(int(number))


def test_the_recipe_counts_each_claim_once_or_as_an_orphan():
    rng = np.random.default_rng(0)
    # Years that overlap by ten days, of which some are reversed.
    written = [(policy, 355 * year) for policy in range(60) for year in range(3)]
    cancelled = written[::7]
    policies = [
        {"policy": policy, "starts": day(start), "ends": day(start + 365), "exposure": exposure}
        for rows, exposure in ((written, 1.0), (cancelled, -1.0))
        for policy, start in rows
    ]
    claims = [(n, int(rng.integers(65)), 5 * int(rng.integers(-9, 230))) for n in range(900)]
    paid = rng.choice([0, 4000, 9000, -4000], (len(claims), 2))
    payments = [
        {"claim": n, "policy": policy, "loss_date": day(when), "paid": int(amount)}
        for n, policy, when in claims
        for amount in paid[n]
    ]

    in_force = [each for each in written if each not in cancelled]
    counts, capped, orphans = Counter(), Counter(), []
    for n, policy, when in claims:
        covers = [(p, start) for p, start in in_force if p == policy and 0 <= when - start < 365]
        if (amount := paid[n].sum()) > 0 and covers:
            counts[max(covers)] += 1
            capped[max(covers)] += min(amount, 10_000)
        elif amount > 0:
            orphans.append(amount)

    db = duckdb.connect()
    db.register("policies", pa.Table.from_pylist(policies))
    db.register("payments", pa.Table.from_pylist(payments))
    db.sql(re.search(r'RECIPE = """(.*?)"""', PAGE, re.S)[1])
    scored = db.sql("select policy, starts, claim_count, capped_amount from scored order by all")
    assert scored.fetchall() == [(p, day(s), counts[p, s], capped[p, s]) for p, s in in_force]
    assert len(orphans) > 50
    found = db.sql(re.search(r'ORPHANS = "(.*)"', PAGE)[1]).fetchall()
    assert found == [(len(orphans), sum(orphans))]


def test_the_recipe_keeps_claims_that_share_a_number_and_cover_with_no_exposure():
    cover = {"policy": [1, 2], "starts": [day(0)] * 2, "ends": [day(9)] * 2, "exposure": [1, None]}
    paid = {"claim": [1, 1], "policy": [1, 2], "loss_date": [day(3)] * 2, "paid": [10, 20]}
    db = duckdb.connect()
    db.register("policies", pa.table(cover))
    db.register("payments", pa.table(paid))
    db.sql(re.search(r'RECIPE = """(.*?)"""', PAGE, re.S)[1])
    scored = db.sql("select policy, exposure, amount from scored order by all")
    assert scored.fetchall() == [(1, 1, 10), (2, None, 20)]
