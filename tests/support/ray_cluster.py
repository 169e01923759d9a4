"""A Ray cluster on loopback, whose nodes each have their own working, cache and temporary folders.

Run as a script, it is `ray start` for one such node.
"""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil

from textsiege.bench.executors.ray_cluster import LOOPBACK, private_to_this_machine

# So that a dead node is known for one in three seconds, and not fifteen.
QUICK_TO_NOTICE = {"initial_delay_ms": "0", "period_ms": "500", "failure_threshold": "5"}


class LoopbackCluster:
    """The head has no CPU for jobs. A driver needs `environment`, which holds the token."""

    def __init__(self):
        self._folder = TemporaryDirectory(prefix="r")  # short, for the paths of Ray's sockets
        with socket.create_server((LOOPBACK, 0)) as free:
            self._port = free.getsockname()[1]
        self.address, self.nodes = f"{LOOPBACK}:{self._port}", []
        self.environment = {"RAY_AUTH_TOKEN": secrets.token_hex(32)}

    def __enter__(self):
        head = ["--head", f"--port={self._port}", "--include-dashboard=false", "--no-monitor"]
        self._start([*head, "--num-cpus=0"])
        return self

    def __exit__(self, *_):
        for node in reversed(self.nodes):
            kill(node)
        self._folder.cleanup()

    def add_node(self, before=(), gpus=0, **environment):
        """`before` is a command to start it under, such as `taskset`."""
        options = [f"--address={self.address}", "--num-cpus=1", f"--num-gpus={gpus}"]
        return self._start(options, before, environment)

    def _start(self, options, before=(), environment=None):
        home = Path(self._folder.name, str(len(self.nodes)))
        home.mkdir()
        own = {"HOME": str(home), "HF_HOME": str(home), "TMPDIR": str(home), "HF_HUB_OFFLINE": "1"}
        own |= {f"RAY_health_check_{name}": value for name, value in QUICK_TO_NOTICE.items()}
        command = [*before, sys.executable, __file__, "start", "--block", *options]
        command += [f"--node-ip-address={LOOPBACK}", f"--temp-dir={home}", '--resources={"TPU":0}']
        command += [
            "--min-worker-port=0",
            "--max-worker-port=0",
            "--object-store-memory=1000000000",
        ]
        with (log := home / "log").open("w") as output:
            node = subprocess.Popen(
                command,
                cwd=home,
                env=os.environ
                | self.environment
                | own
                | {"PYTHONUNBUFFERED": "1"}
                | (environment or {}),
                stdout=output,
                stderr=output,
            )
        self.nodes.append(node)
        while "--block" not in log.read_text():
            assert node.poll() is None, log.read_text()
            time.sleep(0.1)
        return node


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [own := psutil.Process(process.pid), *own.children(recursive=True)]
    return []


def kill(node):
    """As a power cut would."""
    members = family(node) if node.poll() is None else []
    for each in members:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    node.wait()


if __name__ == "__main__":
    sys.path.remove(str(Path(__file__).parent))
    with private_to_this_machine():
        from ray._private import ray_constants, services
        from ray.scripts.scripts import main

        # A Ray that keeps to loopback takes no second node, unless it is told otherwise here.
        with (
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", True),
            patch.object(services, "get_node_ip_address", lambda *_, **__: LOOPBACK),
        ):
            main()
