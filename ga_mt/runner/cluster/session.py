"""Start a private Ray, or join a cluster.

Left to its defaults, a local Ray listens on the outward interface with no password, and probes
cloud metadata addresses even with the dashboard and usage statistics off.
"""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from ga_mt.errors import GaMtError, first_line
from ga_mt.runner.cluster import janitor

_OBJECT_STORE_BYTES = 150 * 2**20
# Ray adds about 70 bytes to this, and a socket's path may have 107.
_LONGEST_TEMPORARY_ROOT = 20
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
# Despite its name, this applies on Linux; a loopback node address alone would be rewritten.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@cache
def _token() -> str:
    """One for the life of the process, since Ray remembers the first that it reads."""
    return secrets.token_hex(32)


@contextmanager
def confined() -> Iterator[dict[str, str]]:
    """Set up the environment for a private Ray. Yields what its processes need on top of it."""
    root = tempfile.gettempdir()
    short_root = root if len(root) <= _LONGEST_TEMPORARY_ROOT else "/tmp"
    private = tempfile.mkdtemp(prefix="gamt", dir=short_root)
    clear_up = [sys.executable, "-m", janitor.__name__, private]
    with subprocess.Popen(clear_up, stdin=subprocess.PIPE, start_new_session=True):
        # This file in Ray's home is the only switch for the metadata probe.
        Path(private, "ray_bootstrap_config.yaml").write_text("{}\n")
        caches = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        user_packages = os.environ.get("PYTHONUSERBASE") or str(Path.home() / ".local")
        home = {"HOME": private, "XDG_CACHE_HOME": caches, "PYTHONUSERBASE": user_packages}
        access = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _token(), "RAY_TMPDIR": private}
        with _environment(_QUIET | _LOOPBACK_ONLY | access):
            # SPT_NOENV stops a process from writing its title over the janitor's mark.
            yield home | {janitor.MARK: private, "SPT_NOENV": "1"}


@contextmanager
def _connected(start_environment: Mapping[str, str], **options: Any) -> Iterator[None]:
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    # Ray would print pages of its own logs when a process dies; the supervisor says it in a line.
    ray._private.worker._worker_logs_enabled = False
    try:
        with _environment(start_environment):
            try:
                ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
            except Exception as error:
                raise GaMtError(f"cannot start or join Ray: {first_line(error)}") from error
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)  # Ray put its own in place.
        yield
    finally:
        ray.shutdown()
        ray._private.worker._worker_logs_enabled = True


def check_alive() -> None:
    """Ask before any call to Ray: with its own processes gone, calls hang or end the program."""
    import ray

    node = ray._private.worker.global_worker.node
    for name, _ in node.dead_processes() if node else ():
        if name in ("raylet", "gcs_server"):
            raise GaMtError(
                f"Ray died (its {name} ended, perhaps for want of memory); "
                "repeat the command to go on"
            )


def usable_cpus() -> int | None:
    """Ray knows a container's limit, but not the affinity."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    from ray._private.utils import get_num_cpus

    return allowed and min(allowed, int(get_num_cpus(override_docker_cpu_warning=True)))


@contextmanager
def private_ray() -> Iterator[None]:
    """A Ray on loopback, behind a token, that contacts nothing else and ends with the block."""
    with confined() as start_environment:
        import ray
        from ray._private import ray_constants

        core: Any = ray._raylet
        has_token = core.get_authentication_mode() == core.AuthenticationMode.TOKEN
        if ray.is_initialized() or ray_constants.ENABLE_RAY_CLUSTER or not has_token:
            raise GaMtError(
                "this program imported Ray before ga-mt could confine it to loopback; "
                'do not import it first, or start it yourself and set ray="auto"'
            )
        with _connected(
            start_environment,
            address="local",
            num_cpus=usable_cpus(),
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
        ):
            yield


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """`auto` is Ray's word for the cluster that this machine, or this program, is already in."""
    on_loopback = address != "auto" and _check_reachable(address).startswith("127.")
    with _environment(_QUIET | (_LOOPBACK_ONLY if on_loopback else {})):
        import ray

        if ray.is_initialized():
            yield
        else:
            with _connected({}, address=address):
                yield


def _check_reachable(address: str) -> str:
    """Ray itself would try for many minutes. Returns the address that answered."""
    host, _, port = address.rpartition(":")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
            return str(connection.getpeername()[0])
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise GaMtError(f"no Ray cluster answers at {address}: {cause}") from error
