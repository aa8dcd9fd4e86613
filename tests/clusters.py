"""Real Dask clusters, one process for each member, that listen on one address only."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import distributed

LOOPBACK = "127.0.0.1"
PYTHON = (sys.executable,)


def wait_until(condition, seconds=90):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} is still false after {seconds} s")
        time.sleep(0.02)
    return found


class Processes:
    """The members of a cluster. Leaving the context kills them and deletes their folders."""

    def __enter__(self):
        self._temporary = tempfile.TemporaryDirectory(prefix="lossgauge-cluster-")
        self.folder = Path(self._temporary.name)
        self.started = []
        return self

    def __exit__(self, *_):
        for process in self.started:
            self.kill(process)
        self._temporary.cleanup()

    def start(self, command, env=None):
        """Run a command with a scratch folder and a log of its own."""
        scratch = self.folder / f"scratch-{len(self.started)}"
        scratch.mkdir()
        env = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(scratch)} | (env or {})
        with scratch.with_suffix(".log").open("w") as log:
            process = subprocess.Popen(
                command, env=env, cwd=scratch, stdout=log, stderr=log, start_new_session=True
            )
        process.log = Path(log.name)
        self.started.append(process)
        return process

    def kill(self, process):
        """Its whole group, since a nanny has a child."""
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def start_scheduler(self, *flags, host=LOOPBACK, python=PYTHON, env=None):
        file = self.folder / "scheduler.json"
        flags = ["--port", "0", "--scheduler-file", file, *flags]
        self.scheduler = self.start([*python, *_dask("scheduler", host), *flags], env)

        def address():
            assert self.scheduler.poll() is None, self.scheduler.log.read_text()
            with suppress(FileNotFoundError, ValueError):
                return json.loads(file.read_text())["address"]

        self.address = wait_until(address)

    def start_worker(
        self, *flags, threads=1, memory_limit="2GiB", host=LOOPBACK, python=PYTHON, env=None
    ):
        flags = ["--nthreads", str(threads), "--memory-limit", str(memory_limit), *flags]
        return self.start([*python, *_dask("worker", host), self.address, *flags], env)

    def client(self, **options):
        return distributed.Client(self.address, set_as_default=False, **options)


def _dask(role, host):
    # Without an address of its own, the HTTP server listens on every interface.
    listeners = ["--host", host, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
    return ["-m", "dask", role, *listeners]


@contextmanager
def local_cluster(workers=2, threads=1, memory_limit="2GiB", nanny=True, env=None):
    """A client, not the default one. `memory_limit` is for each worker, and a nanny enforces it."""
    with Processes() as processes:
        processes.start_scheduler(env=env)
        for _ in range(workers):
            flag = "--nanny" if nanny else "--no-nanny"
            processes.start_worker(flag, threads=threads, memory_limit=memory_limit, env=env)
        with processes.client() as client:
            wait_until(lambda: len(client.nthreads()) == workers)
            yield client
