"""docker-compose.yml without a Docker engine: Compose checks it, and its commands run here."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sysconfig
import time
from pathlib import Path
from re import sub

import pytest
import yaml

from clusters import LOOPBACK, Processes, wait_until

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
ENV = {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}


def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            probe = subprocess.run([*command, "version"], capture_output=True)
            if not probe.returncode:
                return command
    return pytest.skip("Docker Compose is not installed")


def test_compose_accepts_the_file_and_publishes_on_loopback_only():
    command = [*compose_command(), "--profile", "backtest", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=ROOT))["services"]
    assert services.keys() == {"scheduler", "worker", "demo", "backtest"}
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == [LOOPBACK]


def free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return str(server.getsockname()[1])


def test_the_services_own_commands(tmp_path):
    scheduler_port = free_port()

    def here(words, http_port=""):
        """The command with default variables, on loopback, and with a folder for the volume."""
        changes = {
            r"\$\{\w+:-(\w+)\}": r"\1",
            r"0\.0\.0\.0|(?<=//)scheduler": LOOPBACK,
            r"\b8786\b": scheduler_port,
            r"\b8787\b": http_port,
            "(?<!\\S)/data/": f"{tmp_path}/",
        }
        text = words if isinstance(words, str) else shlex.join(words)
        for old, new in changes.items():
            text = sub(old, new, text)
        return shlex.split(text)

    def run(command):
        return subprocess.run(command, env=os.environ | ENV, capture_output=True, text=True)

    with Processes() as processes:
        for name in ("scheduler", "worker"):
            port = free_port()
            check = here(SERVICES[name]["healthcheck"]["test"][1:], port)
            assert run(check).returncode
            processes.start(here(SERVICES[name]["command"], port), ENV)
            wait_until(lambda check=check: time.sleep(0.5) or not run(check).returncode)

        demo = run([*here(SERVICES["demo"]["command"]), "--rows", "100000"])
        assert demo.returncode == 0, demo.stderr
        assert "gbm" in demo.stdout
        assert "Receive client connection" in processes.started[0].log.read_text()

        mount = SERVICES["backtest"]["volumes"][-1].split(":")
        config = Path(here(mount[1])[0])
        config.parent.mkdir()
        shutil.copy(ROOT / mount[0], config)
        backtest = processes.start([*here(SERVICES["backtest"]["command"]), "--now"], ENV)
        wait_until(lambda: "2025-12" in backtest.log.read_text() or backtest.poll() is not None)
        assert backtest.poll() is None, backtest.log.read_text()
        assert any((config.parent / "history").iterdir())
        backtest.terminate()
        assert backtest.wait(60) == 0
