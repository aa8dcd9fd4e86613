"""Time lossgauge beside its peers, and print the table of docs/performance.md. Linux only.

Every ratio is of two measurements from this run. Nothing else should run on the machine.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import measure
from datasets import prepared
from jobs import JOBS

HERE = Path(__file__).parent
LOSSGAUGE = [sys.executable, "-m", "lossgauge"]
FRENCH_MOTOR = HERE.parents[2] / "shared" / "data" / "fremtpl2"


@cache
def measured(kind, arguments):
    command = [sys.executable, HERE / "measure.py", kind, arguments]
    return json.loads(subprocess.check_output(command))


def take(kind, **arguments):
    return measured(kind, json.dumps(arguments, sort_keys=True))


def shown(measurement):
    seconds = measurement["seconds"]
    time = f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"
    return f"{time}, {measurement['mib']:,} MiB"


class Table:
    def __init__(self, root, scale):
        self.root, self.scale, self.missed = root, scale, 0

    def data(self, name="main"):
        return str(prepared(name, self.root, self.scale))

    def ours(self, job="frequency", data="main", **settings):
        return take("evaluate", folder=self.data(data), job=job, **settings)

    def peer(self, name, job="frequency", data="main"):
        return take("peer", name=name, folder=self.data(data), job=job)

    def row(self, label, ours, beside, outcome, target, met):
        self.missed += not met
        verdict = f"{target}: {'met' if met else '**missed**'}" if target else ""
        print(f"| {label} | {shown(ours)} | {beside} | {outcome} | {verdict} |", flush=True)

    def faster(self, label, ours, peers, times=None):
        """Against the fastest of the peers, whose figures must agree with ours."""
        for name, peer in peers.items():
            for mine, theirs in zip(ours["result"], peer["result"], strict=False):
                # A peer does not share a tie across a decile, which moves a tariff's top lift.
                assert math.isclose(mine, theirs, rel_tol=0.02), (label, name, mine, theirs)
        ratio = min(peer["seconds"] for peer in peers.values()) / ours["seconds"]
        beside = "; ".join(f"{name} {shown(peer)}" for name, peer in peers.items())
        target = times and f"{times:g}x"
        self.row(
            label,
            ours,
            beside,
            f"{ratio:.1f}x {'faster' if ratio >= 1 else 'as fast'}",
            target,
            ratio >= (times or 0),
        )

    def at_most(self, label, ours, name, base, times, rows=1):
        ratio = ours["seconds"] / base["seconds"] / rows
        outcome = f"{ratio:.2f}x the time" + " per row" * (rows != 1)
        target = times and f"at most {times:g}x"
        self.row(
            label, ours, f"{name} {shown(base)}", outcome, target, ratio <= (times or math.inf)
        )

    def within(self, label, ours, seconds):
        self.row(label, ours, "", "", f"{seconds:g} s", ours["seconds"] <= seconds)

    def same_bits(self, measurement, job="frequency", data="main"):
        assert measurement["bits"] == self.ours(job, data)["bits"], "the set-up changed a figure"
        return measurement

    def polars(self, job="frequency", data="main"):
        return {"Polars": self.peer("polars", job, data)}

    def both(self, job):
        return self.polars(job) | {"DuckDB": self.peer("duckdb", job)}


def jobs(table):
    for job, label, times in (
        ("frequency", "Frequency: deviance, ordered Gini, deciles", 4),
        ("severity", "Severity, a loss on every row", 2.5),
        ("tariff", "Tariff, a few hundred predictions", 2),
    ):
        table.faster(label, table.ours(job), table.both(job), times)
    deviance = table.ours("deviance")
    table.at_most("Deviance only", deviance, "decoding", table.peer("decode", "deviance"), 1.2)
    table.faster("Deviance only", deviance, table.both("deviance"))
    table.faster("Tweedie cost, the whole metric set", table.ours("cost"), table.polars("cost"), 3)
    plain = table.ours("cost", decompose=False)
    table.faster(
        "The same without the decomposition, which Polars omits", plain, table.polars("cost"), 3
    )
    table.faster(
        "Two models with intervals, against one without",
        table.ours("comparison"),
        table.polars(),
        1,
    )


def shapes(table):
    for data in ("heavy tails", "float32 zstd", "sorted files", "uneven files", "30% claims"):
        table.faster(f"Frequency, {data}", table.ours(data=data), table.polars(data=data), 4)


def segments(table):
    plain, regions = table.ours(), table.ours("regions")
    table.at_most("20 regions", regions, "no segments", plain, 2.5)
    table.faster("20 regions", regions, table.polars("regions"), 3)
    table.at_most("10,000 levels", table.ours("postcodes"), "no segments", plain, 4)
    small = table.same_bits(table.ours(data="small files"))
    opening = table.peer("decode", data="small files")["seconds"] - table.peer("decode")["seconds"]
    label = f"10,000 files, less the {opening:.2f} s more that pyarrow needs"
    table.at_most(label, small | {"seconds": small["seconds"] - opening}, "50 files", plain, 2)


def setups(table):
    capped = table.same_bits(table.ours(memory_limit="1GiB"))
    table.faster("Embedded, `memory_limit` 1 GiB", capped, table.polars(), 2)
    table.row("The same, peak memory", capped, "", "", "1,280 MiB", capped["mib"] <= 1280)
    for label, limit, job, times in (
        ("Two worker processes", "8GiB", "frequency", 2.5),
        ("Two workers of 1 GiB, none killed", "1GiB", "frequency", 1.5),
        ("The same, severity", "1GiB", "severity", None),
    ):
        ours = take("cluster", folder=table.data(), job=job, memory_limit=limit)
        label = f"{label} (client {ours['client']} MiB)"
        table.faster(label, table.same_bits(ours, job), table.polars(job), times)
    apart = table.same_bits(take("namespaces", folder=table.data(), job="frequency"))
    table.faster("Separate network namespaces (client's memory)", apart, table.polars())
    for label, as_frame in (("Persisted Dask frame", True), ("Persisted Dask arrays", False)):
        ours = take("persisted", folder=table.data(), job="frequency", as_frame=as_frame)
        table.at_most(label, table.same_bits(ours), "Parquet", table.ours(), 1)


def growth(table):
    table.at_most("10M rows", table.ours(data="10M"), "100M", table.ours(), None, rows=0.1)
    billion, capped = table.ours(data="1B", memory_limit="4GiB"), table.ours(memory_limit="1GiB")
    table.at_most("1 billion rows in 4 GiB", billion, "100M in 1 GiB", capped, 1.5, rows=10)
    table.row("The same, peak memory", billion, "", "", "4,096 MiB", billion["mib"] <= 4096)


def arrays(table):
    peers = {"t-boost": "t_boost", "scikit-learn": "sklearn"}
    deviances = [f"mean_{family}_deviance" for family in ("poisson", "gamma", "tweedie")]
    for name in ("ordered_gini", "lift_curve", *deviances):
        rivals = list(peers)[: 2 if name in deviances else 1]
        for rows in (1_000_000, 10_000_000):
            call = {"name": name, "rows": int(rows * table.scale)}
            ours = take("array_function", module="lossgauge", **call)
            others = {each: take("array_function", module=peers[each], **call) for each in rivals}
            table.faster(
                f"`{name}`, {rows // 10**6}M rows", ours, others, 2 if name in deviances else 5
            )
    table.within(
        "Slowest array function, 1,000 rows", take("slowest_small_function", rows=1000), 0.001
    )


def commands(table):
    metrics = [f"--metric={name}" for name in JOBS["frequency"].options()["metrics"]]
    flags = ["--actual=freq", "--predicted=pred", "--weight=exposure", *metrics]
    ours = take("process", command=[*LOSSGAUGE, "evaluate", table.data(), *flags], runs=2)
    script = [sys.executable, str(HERE / "peers.py"), "polars", table.data(), "frequency"]
    table.faster(
        "Frequency, whole process", ours, {"Polars": take("process", command=script, runs=2)}, 3
    )
    table.within("`lossgauge --help`", take("process", command=[*LOSSGAUGE, "--help"]), 0.3)
    if FRENCH_MOTOR.exists():
        flags = "--actual ClaimNb --predicted glm_freq --predicted gbm_freq --exposure Exposure"
        flags += " --predicted-as rate --target frequency"
        command = [*LOSSGAUGE, "evaluate", str(FRENCH_MOTOR), *flags.split()]
        table.within("French motor command", take("process", command=command), 3)
        with tempfile.TemporaryDirectory() as empty:
            uncached = {"NUMBA_CACHE_DIR": empty}
            first = take("process", command=command, environment=uncached, runs=1)
        table.within("The same, first run after installing", first, 20)


def backtests(table):
    firsts = {}
    for data, column, label in (
        ("main", "inception", "mixed files"),
        ("monthly", "month", "monthly files"),
    ):
        firsts[data] = take("backtest", folder=table.data(data), column=column, step="first")
        whole = table.ours(data=data, intervals=True, decompose=False)
        table.at_most(
            f"First backtest, {label}", firsts[data], "`evaluate` with intervals", whole, 2
        )
    month = take("backtest", folder=table.data("monthly"), column="month", step="one month")
    table.at_most("One new month", month, "first run", firsts["monthly"], 0.15)
    with tempfile.TemporaryDirectory() as home:
        config = measure.backtest_config(Path(home), table.data("monthly"), "month")
        command = [*LOSSGAUGE, "backtest", "run", str(config), "--as-of=2025-01-01"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        table.within("Nothing new, whole process", take("process", command=command), 2)


GROUPS = {
    group.__name__: group
    for group in (jobs, segments, setups, growth, commands, arrays, backtests, shapes)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
    parser.add_argument("--data", type=Path, default="benchmark-data", help="about 20 GB")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the number of rows")
    arguments = parser.parse_args()
    results = Table(arguments.data.resolve(), arguments.scale)
    for name in arguments.groups or GROUPS:
        print(f"\n## {name.capitalize()}\n\n| Job | lossgauge | Beside | Result | Target |")
        print("|---|---|---|---|---|")
        GROUPS[name](results)
    sys.exit(results.missed and f"Targets missed: {results.missed}")
