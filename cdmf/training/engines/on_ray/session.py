"""Starting a private Ray, or attaching to a running one."""

import logging
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants
from ray._private.node import Node

from cdmf.errors import InputError, TrainingError
from cdmf.progress import report_progress
from cdmf.training.engines.address import answers, started_here

_PRIVATE_ENVIRONMENT = {
    "RAY_ADDRESS": "",
    "RAY_USAGE_STATS_ENABLED": "0",
    ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",  # every port on loopback, on any system
    ray_constants.RAY_WORKER_NICENESS: "0",  # else any other busy program starves the actors
}


@contextmanager
def session(address: str, cpus: int) -> Iterator[None]:
    """A process has one connection to Ray; one that the caller made is used and left open."""
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # Ray replaces the handler
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        # cdmf reports a lost worker itself. Ray would too, and on standard output, amid --json.
        stack.enter_context(patch("ray._private.worker._worker_logs_enabled", False))
        stack.enter_context(patch("ray._private.worker._unhandled_error_handler"))
        if address == "local":
            _start_private(cpus, stack)
        else:
            _attach(address, stack)
        yield


def _init(**options: Any) -> None:
    # Under `uv run`, Ray would otherwise upload the working folder.
    with patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)


def _start_private(cpus: int, stack: ExitStack) -> None:
    report_progress("Starting Ray...")
    # Ray's sockets go in here, and a socket's path must be short.
    short = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    folder = stack.enter_context(
        tempfile.TemporaryDirectory(prefix="cdmf-", dir=short, ignore_cleanup_errors=True)
    )
    stack.callback(_stop_private, folder)
    with (
        patch.dict(os.environ, _PRIVATE_ENVIRONMENT),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage reports off, this server asks cloud metadata addresses
        # where it is. No setting prevents that, and nothing here needs the server.
        patch.object(Node, "start_api_server"),
    ):
        try:
            _init(
                address="local",
                num_cpus=cpus,
                num_gpus=0,
                include_dashboard=False,
                _temp_dir=folder,
            )
        except Exception as error:  # Ray raises the bare class
            raise TrainingError(f"Ray did not start; --ray off needs none. {error}") from error


def _stop_private(folder: str) -> None:
    """Ray's agents and workers outlive its shutdown for a while, and so does a start cut short."""
    ours = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(folder in word for word in child.cmdline()):
                ours += [child, *child.children(recursive=True)]
    ray.shutdown(wait_for_processes=True)
    for process in ours:
        with suppress(psutil.Error):
            process.kill()


def _attach(address: str, stack: ExitStack) -> None:
    if address == "auto":
        address = started_here() or address
    elif not answers(address):  # Ray itself would go on trying for minutes
        raise InputError(f"No Ray cluster answers at {address}. Start one, or use --ray local.")
    stack.callback(ray.shutdown)
    try:
        _init(address=address)
    except (ConnectionError, RuntimeError, ray.exceptions.AuthenticationError) as error:
        cause = error.__cause__ or error
        raise InputError(f"Cannot attach to Ray at {address}: {cause}") from error
