"""A cluster whose members each have a network namespace and a scratch folder. It needs root.

    PYTHONPATH=tests python -m cluster.namespaces FOLDER --actual claims --predicted glm ...

runs `lossgauge evaluate` with these arguments there and on the embedded scheduler, and fails unless
every figure is the same. The namespaces are linked to each other and to nothing else.
"""

import json
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from clusters import PYTHON, Processes

LOSSGAUGE = (*PYTHON, "-c", "from lossgauge.cli import main; main()")
_AWAIT_WORKERS = """
import sys, distributed
with distributed.Client(sys.argv[1]) as client:
    client.wait_for_workers(int(sys.argv[2]), timeout=90)
"""


class Namespaced(NamedTuple):
    address: str
    """The scheduler's."""
    prefix: list[str]
    """Put this before a command to run it in the client's namespace."""


def available():
    """Root in a container may still lack the right to make namespaces."""
    if not shutil.which("ip") or os.geteuid():
        return False
    try:
        with _network(1):
            return True
    except subprocess.CalledProcessError:
        return False


@contextmanager
def namespaced_cluster(workers=2, threads=1, memory_limit="2GiB"):
    with _network(workers + 2) as hosts, Processes() as processes:
        (_, client), (host, prefix), *others = hosts
        processes.start_scheduler(host=host, python=[*prefix, *PYTHON])
        for host, prefix in others:
            python = [*prefix, *PYTHON]
            processes.start_worker(
                threads=threads, memory_limit=memory_limit, host=host, python=python
            )
        waiting = [*client, *PYTHON, "-c", _AWAIT_WORKERS, processes.address, str(workers)]
        subprocess.run(waiting, check=True)
        yield Namespaced(processes.address, client)


@contextmanager
def _network(count):
    """The address and command prefix of each of `count` hosts on one bridge."""
    with ExitStack() as stack:

        def namespace():
            name = f"lossgauge-{uuid.uuid4().hex[:12]}"
            _ip(f"netns add {name}")
            stack.callback(_ip, f"netns delete {name}")
            return name

        switch, hosts = namespace(), []
        _ip(f"-n {switch} link add name switch up type bridge")
        for number in range(1, count + 1):
            name, address = namespace(), f"192.0.2.{number}"
            _ip(f"-n {switch} link add name port{number} type veth peer name eth0 netns {name}")
            _ip(f"-n {switch} link set dev port{number} master switch up")
            _ip(f"-n {name} address add {address}/24 dev eth0")
            _ip(f"-n {name} link set dev eth0 up")
            _ip(f"-n {name} link set dev lo up")
            hosts.append((address, ["ip", "netns", "exec", name]))
        yield hosts


def _ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


def _report(command):
    return json.loads(subprocess.check_output(command))


def main(arguments):
    evaluate = [*LOSSGAUGE, "evaluate", *arguments, "--format", "json"]
    embedded = _report(evaluate)
    with namespaced_cluster() as cluster:
        clustered = _report([*cluster.prefix, *evaluate, "--scheduler", cluster.address])
    if differing := [name for name in embedded if embedded[name] != clustered[name]]:
        sys.exit(f"These differ from the embedded scheduler's: {', '.join(differing)}.")
    print(f"All {len(embedded['metrics'])} figures, and every other table, are the same.")


if __name__ == "__main__":
    main(sys.argv[1:])
