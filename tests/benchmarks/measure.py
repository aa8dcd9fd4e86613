"""One measurement, in a process of its own so that its peak memory is its own.

python measure.py KIND '{"argument": ...}' prints the seconds, peak MiB and figures as JSON.
"""

import hashlib
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

from jobs import JOBS
from peers import PEERS

sys.path.append(str(Path(__file__).parents[1]))  # for the test suite's clusters


def peak_mib(pid="self"):
    """`ru_maxrss` would start from the parent's."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def timed(call, patience=8.0):
    """The best of several runs in this process, which leaves out the first one's start-up.

    There are at least two, and more, up to 30, while they have taken less than `patience` seconds.
    """
    times = []
    while len(times) < 2 or (sum(times) < patience and len(times) < 30):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "mib": peak_mib(), "result": result}


def peer(name, folder, job):
    return timed(lambda: PEERS[name](folder, JOBS[job]))


def _evaluation(data, job, **settings):
    import lossgauge

    measured = timed(lambda: lossgauge.evaluate(data, **JOBS[job].options(), **settings), 12)
    report = measured["result"]
    names = [JOBS[job].deviance, *["ordered_gini", "top_bucket_lift"] * JOBS[job].ranked]
    tables = [table[:10_000].to_pydict() for table in report.tables().values()]
    return measured | {
        "result": [report.value(name, JOBS[job].predicted) for name in names],
        "bits": hashlib.sha256(repr(tables).encode()).hexdigest(),
    }


def evaluate(folder, job, **settings):
    return _evaluation(folder, job, **settings)


def cluster(folder, job, memory_limit):
    """Two worker processes. The peak is the larger of theirs."""
    from clusters import local_cluster

    with local_cluster(workers=2, memory_limit=memory_limit) as client:
        workers = client.run(os.getpid)
        measured = _evaluation(folder, job, client=client)
        assert client.run(os.getpid) == workers, "a worker was killed"
        return measured | {"mib": max(map(peak_mib, workers.values())), "client": measured["mib"]}


def namespaces(folder, job):
    from cluster.namespaces import namespaced_cluster

    with namespaced_cluster(memory_limit="4GiB") as hosts:
        arguments = json.dumps({"folder": folder, "job": job, "client": hosts.address})
        command = [*hosts.prefix, sys.executable, __file__, "evaluate", arguments]
        return json.loads(subprocess.check_output(command))


def persisted(folder, job, as_frame):
    import dask
    import dask.dataframe as dd
    import pandas as pd

    files = sorted(map(str, Path(folder).glob("*.parquet")))
    frame = dd.from_map(
        lambda file: pd.read_parquet(file, columns=["exposure", "freq", "pred"]), files
    )
    if as_frame:
        return _evaluation(frame.persist(), job)
    arrays = {name: frame[name].to_dask_array(lengths=True) for name in frame.columns}
    return _evaluation(dask.persist(arrays)[0], job)


def array_function(module, name, rows):
    from importlib import import_module

    from datasets import Portfolio

    table = Portfolio(seed=21, columns=("exposure", "freq", "pred", "sev")).part(0, rows)
    y, pred, weight = (
        table[column].to_numpy()
        for column in ("sev" if "gamma" in name else "freq", "pred", "exposure")
    )
    options = {"power": 1.5} if "tweedie" in name else {}
    options["sample_weight" if module == "sklearn" else "weight"] = weight
    function = getattr(import_module(f"{module}.metrics"), name)
    measured = timed(lambda: function(y, pred, **options), 2)
    result = measured["result"]
    return measured | {"result": [result[0]["lift"] if name == "lift_curve" else result]}


def slowest_small_function(rows):
    import numpy as np

    from lossgauge import metrics

    y, pred, weight = np.random.default_rng(22).uniform(0.01, 0.99, (3, rows))
    calls = [lambda name=name: getattr(metrics, name)(y, pred, weight) for name in metrics.__all__]
    slowest = max(map(timed, calls), key=lambda measured: measured["seconds"])
    assert "numba" not in sys.modules
    return slowest | {"result": []}


def process(command, environment=None, runs=3):
    """A whole process, from start to exit. The best of `runs`."""
    best = {"seconds": math.inf}
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, env=os.environ | (environment or {})
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, status
        assert status == 0, command
        if seconds < best["seconds"]:
            best = {"seconds": seconds, "mib": usage.ru_maxrss // 1024, "result": []}
    return best


def backtest(folder, column, step):
    """In a warm process: a `first` run, or one that finds `one month` more than the last."""
    import shutil
    import tempfile

    import lossgauge

    with tempfile.TemporaryDirectory() as scratch:
        config, times = backtest_config(Path(scratch), folder, column), []
        for _ in range(3):
            shutil.rmtree(Path(scratch) / "history", ignore_errors=True)
            if step == "one month":
                lossgauge.backtest.run(config, as_of="2024-12-01")
            start = time.perf_counter()
            lossgauge.backtest.run(config, as_of="2025-01-01")
            times.append(time.perf_counter() - start)
        periods = set(lossgauge.backtest.history(Path(scratch) / "history")["period"].to_pylist())
        assert len(periods) == 36
    return {"seconds": min(times), "mib": peak_mib(), "result": []}


def backtest_config(home, folder, column):
    options = {"data": str(folder), **JOBS["frequency"].options()}
    lines = [f"{name} = {json.dumps(value)}" for name, value in options.items()]
    periods = ["[periods]", f'column = "{column}"', 'every = "month"', "maturity = 0"]
    config = home / "backtest.toml"
    config.write_text("\n".join(['store = "history"', "[evaluate]", *lines, *periods]))
    return config


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
