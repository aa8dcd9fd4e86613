"""The same jobs written by hand, with every advantage: no checks, no exact sums, no shared ties.

Each peer returns the whole portfolio's deviance and, for a ranked job, ordered Gini and top lift.
As a script, for timing a whole process: python peers.py PEER FOLDER JOB.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jobs import JOBS


def decode(folder, job):
    """No figures: the time that pyarrow needs to open the files and decode the columns."""
    from pyarrow.parquet import ParquetFile

    def drain(path):
        wanted = [job.actual, job.predicted, "exposure"]
        for _ in ParquetFile(path).iter_batches(65_536, columns=wanted, use_threads=False):
            pass

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(drain, Path(folder).glob("*.parquet")))
    return []


def polars(folder, job):
    import polars as pl

    actual = pl.col(job.actual) / pl.col("exposure") if job.whole_set else pl.col(job.actual)
    rows = pl.scan_parquet(Path(folder) / "*.parquet").select(
        *filter(None, [job.by]), y=actual, p=job.predicted, w="exposure"
    )
    if job.actual == "freq" and rows.collect_schema()["w"] == pl.Float32:
        rows = rows.with_columns(pl.col("y", "w").cast(pl.Float64))  # float32 sums would drift
    figures = _polars_figures(pl, rows, job)
    if job.by:
        # Splitting in memory and sorting each part beats one sort with window functions.
        for part in rows.collect(engine="streaming").partition_by(job.by, include_key=False):
            _polars_figures(pl, part.lazy(), job)
    return figures


def _polars_figures(pl, rows, job):
    y, p, w, loss = pl.col("y"), pl.col("p"), pl.col("w"), pl.col("loss")
    half_deviance = {
        1: pl.when(y > 0).then(y * (y / p).log()).otherwise(0) + p - y,
        2: y / p - (y / p).log() - 1,
        1.5: 2 * (p.sqrt() + y / p.sqrt()) - 4 * y.sqrt(),
    }[job.power]
    sums = {
        "rows": pl.len(),
        "w": w.sum(),
        "loss": (w * y).sum(),
        "half": (w * half_deviance).sum(),
    }
    if job.whole_set:
        error = w * (y - p)
        sums |= {"mae": error.abs().mean(), "mse": (error * error).mean()}
        sums |= {"expected": (w * p).sum(), "for_d2": (w * y.sqrt()).sum()}
    total = rows.select(**sums).collect(engine="streaming").row(0, named=True)
    deviance = 2 * total["half"] / total["w"]
    if not job.ranked:
        return [deviance]

    above = (loss * (w.cum_sum() - w / 2)).alias("above")
    points, rank = rows.select(p, w, loss=w * y), pl.int_range(pl.len())
    if job.tariff:
        points = points.group_by(p).agg(w.sum(), loss.sum(), pl.len().cast(pl.Int64))
        rank = pl.col("len").cum_sum() - 1
    ranked = points.sort(p, descending=True).with_columns(above, bucket=rank * 10 // total["rows"])
    buckets = ranked.group_by("bucket").agg(pl.col("w", "loss", "above").sum(), p=(w * p).sum())
    buckets = buckets.sort("bucket").collect(engine="streaming")
    best = rows.filter(y > 0).select(y, w).sort(y, descending=True).with_columns(loss=w * y)
    best_above = best.select(above.sum()).collect(engine="streaming").item()
    top = buckets["loss"][0] / buckets["w"][0]
    return [deviance, *_finish(total["w"], total["loss"], buckets["above"].sum(), best_above, top)]


def duckdb(folder, job):
    import duckdb

    connection = duckdb.connect()
    connection.execute("set enable_progress_bar = false")
    scan = connection.read_parquet(str(Path(folder) / "*.parquet"))
    scan.select(f"{job.actual} as y, {job.predicted} as p, exposure as w").create_view("book")
    half_deviance = {1: "if(y > 0, y * ln(y / p), 0) + p - y", 2: "y / p - ln(y / p) - 1"}[
        job.power
    ]
    [(rows, weight, loss, half)] = connection.sql(
        f"select count(*), sum(w), sum(w * y), sum(w * ({half_deviance})) from book"
    ).fetchall()
    if not job.ranked:
        return [2 * half / weight]

    points, rank = "select p, w, w * y as loss from book", "row_number()"
    if job.tariff:
        points = "select p, sum(w) as w, sum(w * y) as loss, count(*) as n from book group by p"
        rank = "sum(n)"
    falling = "window falling as (order by p desc rows unbounded preceding)"
    buckets = connection.sql(
        f"""with ranked as (
                select *, sum(w) over falling - w / 2 as ahead, {rank} over falling - 1 as place
                from ({points}) {falling})
            select sum(loss) / sum(w), sum(loss * ahead), sum(w * p) from ranked
            group by place * 10 // {rows} order by place * 10 // {rows}"""
    ).fetchall()
    [(best_above,)] = connection.sql(
        f"""select sum(p * w * ahead) from (
                select *, sum(w) over falling - w / 2 as ahead
                from (select y as p, w from book where y > 0) {falling})"""
    ).fetchall()
    above = sum(bucket[1] for bucket in buckets)
    return [2 * half / weight, *_finish(weight, loss, above, best_above, buckets[0][0])]


def _finish(weight, loss, above, best_above, top_mean):
    triangle = weight * loss / 2
    return (triangle - above) / (triangle - best_above), top_mean / (loss / weight)


PEERS = {"decode": decode, "polars": polars, "duckdb": duckdb}

if __name__ == "__main__":
    print(PEERS[sys.argv[1]](sys.argv[2], JOBS[sys.argv[3]]))
