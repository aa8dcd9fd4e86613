"""Clusters that cannot do the work. Each gives one error, and nothing else on stderr."""

import os
import signal
import socket
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import dask
import distributed
import pytest
from dask.utils import key_split

from cluster.faults import ENV, arm, outcome, start_script, task_keys
from cluster.portfolios import bits
from clusters import LOOPBACK, Processes, wait_until
from lossgauge import ExecutionError

pytestmark = pytest.mark.slow


@pytest.fixture
def processes():
    with Processes() as started:
        settings = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
        started.start_scheduler("--preload", "lossgauge.scoring.run", env=settings)
        yield started


def install_metadata(site, name, version):
    (folder := site / f"{name}-{version}.dist-info").mkdir()
    (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def test_a_scheduler_that_refuses_or_never_answers(folder):
    with socket.socket() as refusing, socket.create_server((LOOPBACK, 0)) as silent:
        refusing.bind((LOOPBACK, 0))
        addresses = [f"tcp://{LOOPBACK}:{each.getsockname()[1]}" for each in (refusing, silent)]
        scripts = [
            start_script(folder, address, DASK_LOSSGAUGE__CONNECT_TIMEOUT="1s")
            for address in addresses
        ]
        for address, script in zip(addresses, scripts, strict=True):
            assert f"Cannot reach a Dask scheduler at {address}: " in outcome(script)


@pytest.mark.parametrize(
    ("fate", "message"),
    [(signal.SIGKILL, "scheduler was lost"), (signal.SIGSTOP, "does not answer")],
    ids=["dies", "freezes"],
)
def test_a_scheduler_lost_in_mid_run(processes, folder, tmp_path, fate, message):
    processes.start_worker("--no-nanny", "--preload", "lossgauge.scoring.run", env=ENV)
    with processes.client() as client:
        wait_until(client.nthreads)
        marker = arm(client, "scan", partial(os.kill, processes.scheduler.pid, fate), tmp_path)
    patience = "3s" if fate == signal.SIGSTOP else "60s"
    script = start_script(folder, processes.address, DASK_LOSSGAUGE__STALL_TIMEOUT=patience)
    assert message in outcome(script)
    assert marker.exists()


def test_no_workers_and_then_one_of_other_versions(processes, folder, tmp_path):
    with (
        dask.config.set({"lossgauge.stall-timeout": "1s"}),
        pytest.raises(ExecutionError, match="no progress for 1 s: it has no workers"),
    ):
        bits(folder, client=processes.address)

    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not package.name.startswith(("lossgauge", "numpy-")):
            (tmp_path / package.name).symlink_to(package)
    install_metadata(tmp_path, "numpy", "1.0")
    python = [sys.executable, "-S"]
    processes.start_worker("--no-nanny", python=python, env={"PYTHONPATH": str(tmp_path)})
    wait_until(lambda: "Starting worker compute stream" in processes.scheduler.log.read_text())
    message = outcome(start_script(folder, processes.address))
    assert "Worker tcp://" in message
    assert "lossgauge missing against " in message
    assert "numpy 1.0 against " in message


def test_a_task_that_kills_its_workers_and_then_a_closed_client(processes, folder, tmp_path):
    worker = processes.start_worker("--no-nanny", env=ENV)
    with processes.client() as client:
        wait_until(client.nthreads)
        # In a scan: a later death could take a finished output with it, and so end as a stall.
        arm(client, "scan", partial(os.kill, worker.pid, signal.SIGKILL), tmp_path)
        with pytest.raises(ExecutionError, match="Workers died each time"):
            bits(folder, client=client)
    with pytest.raises(ExecutionError, match="the client is closed"):
        bits(folder, client=client)


def test_a_worker_of_another_version_that_joins_in_mid_run(processes, folder, tmp_path):
    processes.start_worker("--no-nanny")
    with processes.client() as client, ThreadPoolExecutor() as pool:
        wait_until(client.nthreads)
        distributed.fire_and_forget(client.submit(time.sleep, 60))
        wait_until(client.call_stack)
        run = pool.submit(bits, folder, client=client)
        wait_until(lambda: "sample" in map(key_split, task_keys(client)))
        install_metadata(tmp_path, "pyarrow", "1.0")
        processes.start_worker("--no-nanny", env={"PYTHONPATH": str(tmp_path)})
        with pytest.raises(ExecutionError, match=r"different versions: pyarrow 1\.0 against"):
            run.result()
