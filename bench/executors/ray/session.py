"""Start Ray here, or join a cluster. Joining imports no PyTorch, so that a refusal is quick."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from textsiege.core.errors import BAD_USAGE, UsageError, first_line

LOOPBACK = "127.0.0.1"
SECONDS_TO_CONNECT = 3
SECONDS_WITHOUT_THE_HEAD = 45
# Ray reads these when it is imported. Its own waits add up to twelve minutes.
IMPATIENT = {
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
    "RAY_gcs_rpc_server_connect_timeout_s": "3",
}
REMEDY = "Start one with `ray start --head`, or use --ray local."


@contextmanager
def connected(address: str | None, workers: int | None) -> Iterator[None]:
    """Be connected to Ray meanwhile, unless `address` is None. It is local, auto or HOST:PORT.

    Call it from the main thread, which Ray dies with.
    """
    if address is None:
        yield
        return
    if find_spec("ray") is None:
        raise UsageError("--ray needs Ray. In textsiege's folder, run: pip install '.[ray]'")
    if workers is not None and address != "local":
        raise UsageError("a cluster's CPUs and GPUs decide its workers. Leave --workers out.")
    with ExitStack() as stack:
        waits = {} if address == "local" else IMPATIENT | dict(os.environ)
        stack.enter_context(patch.dict(os.environ, waits))
        import ray

        if ray.is_initialized():
            if address != "auto":
                raise UsageError('this program has already started Ray. To use it, give "auto".')
        else:
            stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its news among results
            stack.callback(ray.shutdown)
            if address == "local":
                stack.enter_context(private_to_this_machine())
                stack.enter_context(patch.dict(os.environ, RAY_AUTH_TOKEN=secrets.token_hex(32)))
                _init(address, **_local_options(workers))
            else:
                _join(address, stack)
        yield


@contextmanager
def private_to_this_machine() -> Iterator[None]:
    """Any Ray that starts meanwhile listens on loopback alone, and contacts no other host.

    Even with the dashboard and the usage statistics off, Ray's API server asks the clouds'
    metadata addresses where it runs. No setting stops that, so the server is not started.
    """
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with patch.dict(os.environ, settings):
        from ray._private import node, ray_constants

        with (
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            patch.object(node.Node, "start_api_server", lambda *_, **__: None),
        ):
            yield


def _local_options(workers: int | None) -> dict[str, Any]:
    from textsiege.bench.devices import most_workers

    return {
        "num_cpus": workers or most_workers(),
        "_node_ip_address": LOOPBACK,
        "include_dashboard": False,
        "resources": {"TPU": 0},  # or it may ask Google's metadata address about them
    }


def _join(requested: str, stack: ExitStack) -> None:
    from ray._private import ray_constants, services

    try:
        address = (
            services.get_ray_address_from_environment(requested, None)
            if requested == "auto"
            else requested
        )
    except ConnectionError as error:
        raise UsageError(f"--ray auto found no cluster on this machine. {REMEDY}") from error
    host, port = _host_and_port(str(address))
    try:
        socket.create_connection((host, port), SECONDS_TO_CONNECT).close()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"no Ray cluster answers at {address} ({error}). {REMEDY}") from error
    if not services.find_node_ids():
        raise UsageError(
            "this machine is no node of the cluster. Run textsiege on its head, or first join it "
            f"with: ray start --address={address} --num-cpus=0 --num-gpus=0"
        )
    if host in (LOOPBACK, "localhost", "::1"):  # or Ray puts the machine's outer address for it
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    _init(str(address))
    finished = threading.Event()
    stack.callback(finished.set)
    threading.Thread(target=_leave_with_the_head, args=(host, port, finished), daemon=True).start()


def _leave_with_the_head(host: str, port: int, finished: threading.Event) -> None:
    """End the process once the cluster's head stops answering.

    Ray would block for a minute, and then end it with the exit status of a regression.
    """
    answered = time.monotonic()
    while not finished.wait(SECONDS_TO_CONNECT):
        with suppress(OSError):
            socket.create_connection((host, port), SECONDS_TO_CONNECT).close()
            answered = time.monotonic()
        if time.monotonic() - answered > SECONDS_WITHOUT_THE_HEAD:
            message = (
                f"the Ray cluster at {host}:{port} has gone. Finished work is kept; run again."
            )
            print(f"textsiege: {message}", file=sys.stderr, flush=True)
            os._exit(BAD_USAGE)


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(
        f'--ray cannot be "{address}". Give local, auto, or the HOST:PORT that `ray start --head` '
        "printed, and run textsiege on a node of that cluster."
    )


def _init(address: str, **options: Any) -> None:
    import ray
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    AuthenticationTokenLoader.instance().reset_cache()  # an earlier run's token is of no use
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **options)
    except Exception as error:
        action = "start Ray" if address == "local" else f"join the Ray cluster at {address}"
        raise UsageError(f"cannot {action}: {first_line(error)}.") from error
    finally:
        if on_termination and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)  # Ray's would exit with status 15
