"""Loaded into every Python process of a test run: logs each address, and stops any off loopback."""

import os
import sys


def _watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.bind"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    else:
        host = arguments[0] if event == "socket.getaddrinfo" else None
    if host is None:
        return
    with open(os.environ["WATCHDOG_LOG"], "a") as log:  # noqa: PTH123
        log.write(f"{host}\n")
    if host not in ("127.0.0.1", "::1", "localhost"):
        raise PermissionError(f"{host} is not loopback")


sys.addaudithook(_watch)
