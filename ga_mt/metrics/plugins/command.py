"""Plug-ins that run as a long-lived process and speak JSON lines: `command:PROGRAM ARGUMENT...`."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import weakref
from typing import IO, Any

import psutil

from ga_mt.errors import InputError, PluginError
from ga_mt.metrics.base import Sample
from ga_mt.metrics.plugins.adapter import PluginMetric, read_traits
from ga_mt.plugins import Reference, within
from ga_mt.redaction import without_values

_GRACE_SECONDS = 2


def split_command(command: str) -> list[str]:
    """As a shell would split it, though no shell ever sees it."""
    name = Reference("", "command", command).own_name
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"metric {name}: its command cannot be split: {error}") from error
    if not words or not shutil.which(words[0]):
        program = words[0].partition("=")[0] if words else ""
        hint = "; to set a variable, begin with env" if words and "=" in words[0] else ""
        raise InputError(f"metric {name}: there is no such program as {program!r}{hint}")
    return words


def _kill(process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    """Kill the child and whatever it started, since a wrapper script would outlive it."""
    with contextlib.suppress(psutil.Error):
        for member in psutil.Process(process.pid).children(True) if process.poll() is None else ():
            member.kill()
    process.kill()
    process.wait()
    log.close()


class CommandMetric(PluginMetric):
    def __init__(self, name: str, command: str, timeout: float) -> None:
        self._name, self._words, self._timeout = name, split_command(command), timeout
        self._arguments = [word for word in self._words[1:] if not os.path.isfile(word)]  # noqa: PTH113
        self.traits = read_traits(name, self._start())

    def _call(self, samples: list[Sample]) -> Any:
        if not self._stop.alive:
            self._start()
        return self._exchange({"samples": samples})

    def _start(self) -> dict[str, Any]:
        """Return what the process declares."""
        # A file, not a pipe: a talkative child must never block on its own messages.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                self._words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
            )
        except OSError as error:
            raise PluginError(f"metric {self._name} cannot be started: {error.strerror}") from error
        self._stop = weakref.finalize(self, _kill, self._process, self._log)
        return self._exchange(None)

    def _exchange(self, request: dict[str, Any] | None) -> dict[str, Any]:
        try:
            line = within(self._timeout, f"metric {self._name}", lambda: self._talk(request))
            return self._parse(line)
        except BaseException:
            self._stop()  # Its next line could be a late answer to this request.
            raise

    def _talk(self, request: dict[str, Any] | None) -> bytes:
        assert self._process.stdin is not None and self._process.stdout is not None
        if request is not None:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
        return self._process.stdout.readline()

    def _parse(self, line: bytes) -> dict[str, Any]:
        if not line:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
            said = self._log.read().decode(errors="replace").strip().splitlines()
            raise PluginError(
                f"metric {self._name} crashed with status {self._process.returncode}"
                + (f": {without_values(said[-1], self._arguments)}" if said else "")
            )
        try:
            answer = json.loads(line)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            shown = without_values(line.decode(errors="replace"), self._arguments).strip()[:60]
            raise PluginError(
                f"metric {self._name} wrote {shown!r}, not a JSON object; "
                "its own messages belong on standard error"
            )
        if answer.get("error"):
            reported = " ".join(without_values(str(answer["error"]), self._arguments).split())
            raise PluginError(f"metric {self._name} reported: {reported}")
        return answer
