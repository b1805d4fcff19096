"""A user's Python functions: how they are declared, found, loaded and kept from hanging a run."""

import contextlib
import hashlib
import importlib.util
import inspect
import re
import sys
import threading
import traceback
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent import futures
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ga_mt.errors import InputError, PluginError, PluginTimeoutError, first_line
from ga_mt.redaction import hashed

Plugin = TypeVar("Plugin")
NameOrFunction = str | Callable[..., Any]

_REFERENCE = re.compile(r"\s*(?:([\w.+-]+)\s*=\s*)?(python|command):(.*?)\s*", re.I | re.S)
_SCRIPT = re.compile(r"(?:[^=]*/)?[\w.-]+\.(?:py|sh|js|pl|rb|jl|jar|R)")


def metric(
    *, higher_is_better: bool, scale: float, needs: Sequence[str]
) -> Callable[[Plugin], Plugin]:
    """Declare a function or class as a metric. It can then be given in place of a metric's name.

    The function takes a list of samples and returns a score for each. A sample is a dict with a
    "translation", and with a "source" and a "reference" if the metric needs them.

    Args:
        higher_is_better: Whether a better translation gets a higher score.
        scale: The width of the scores' usual range, such as 1 or 100.
        needs: "source", "reference", both or neither.
    """

    def declare(plugin: Any) -> Any:
        plugin.higher_is_better, plugin.scale, plugin.needs = higher_is_better, scale, needs
        return plugin

    return declare


def mutation(function: Plugin) -> Plugin:
    """Declare a function as a mutation, which can then be given in `mutations`.

    It takes `(text, context)` and returns a changed text, or the same one if it has nothing to
    change. It may be async. The context has `source`, `candidates`, `dictionary`, a seeded
    `random`, and `models`.
    """
    vars(function)["ga_mt_role"] = "mutation"
    return function


def crossover(function: Plugin) -> Plugin:
    """Declare a function as a crossover, which can then be given as `crossover`.

    It takes two texts, and a mutation's `context` too if it has a third parameter. It returns one
    text or two, and may be async.
    """
    vars(function)["ga_mt_role"] = "crossover"
    return function


class FunctionName(str):
    """A name that carries its function, so that settings stay text and still reach Ray's actors."""

    function: Callable[..., Any]


def metric_name(given: NameOrFunction) -> str:
    """The name of a metric or an operator, which may be given as a function."""
    if isinstance(given, str):
        return given
    if not callable(given):
        raise ValueError("give a name, or a function such as one marked with @ga_mt.metric")
    named = getattr(given, "func", given)
    name = FunctionName(getattr(named, "__name__", type(named).__name__))
    name.function = given
    return name


class Reference(NamedTuple):
    """`[NAME=]python:TARGET` or `[NAME=]command:TARGET`. Any other text has no `kind`."""

    given_name: str
    kind: str
    target: str

    @classmethod
    def parse(cls, text: str) -> "Reference":
        found = _REFERENCE.fullmatch(text)
        return cls(found[1] or "", found[2].lower(), found[3]) if found else cls("", "", text)

    @property
    def own_name(self) -> str:
        """A function's name, or a command's script or else its program."""
        if self.kind != "command":
            return self.target.rpartition(":")[2] if self.kind else self.target
        words = [word.strip("'\"") for word in self.target.split()]
        programs = (word for word in words if "=" not in word and Path(word).name != "env")
        return Path(next(filter(_SCRIPT.fullmatch, words), next(programs, ""))).name


def recorded(text: str) -> str:
    """With a hash in place of a command's arguments, any of which may be a key."""
    name, kind, target = reference = Reference.parse(text)
    if kind != "command":
        return text
    return f"{name and name + '='}command:{reference.own_name}@{hashed(target)}"


def short_name(text: str, others: Iterable[str] = (), built_in: Collection[str] = ()) -> str:
    """What tables call a plug-in. It is longer only if its own name would be ambiguous."""
    name, kind, target = reference = Reference.parse(text)
    if name or not kind:
        return name or text
    rivals = (other for other in map(Reference.parse, others) if other[1:] != (kind, target))
    name = reference.own_name
    if name.lower() in built_in or any(name == (r.given_name or r.own_name) for r in rivals):
        return f"{name}-{hashed(target)[-6:]}" if kind == "command" else text
    return name


@dataclass(frozen=True)
class UserFunction:
    """A function itself, or a `Reference` to one."""

    role: str
    name: str
    revision: str
    """A hash of its code, so that a run is not resumed with an edited function."""

    @classmethod
    def named(cls, role: str, name: str, built_in: Sequence[str] = ()) -> "UserFunction":
        if isinstance(name, FunctionName):
            return cls(role, name, hash_function(name.function))
        if (reference := Reference.parse(name)).kind != "python":
            known = ", ".join([*built_in, "python:FILE.py:NAME"])
            raise InputError(f"unknown {role} {recorded(name)!r}; choose from {known}")
        source = find_source(reference.target, role)
        code = source.read_bytes() if source else b""
        return cls(role, name, hashlib.sha256(code).hexdigest()[:40])

    def __str__(self) -> str:
        return f"{self.role} {self.name}"

    def load(self, seconds: float) -> Any:
        if isinstance(self.name, FunctionName):
            return self.name.function
        return _load_once(self, seconds)


@cache
def _load_once(function: UserFunction, seconds: float) -> Any:
    if UserFunction.named(function.role, function.name) != function:
        raise InputError(f"{function} has changed since the run began, or differs between nodes")
    target = Reference.parse(function.name).target
    return guarded(str(function), " while loading", seconds, lambda: import_target(target))


def find_source(target: str, role: str = "metric") -> Path | None:
    """Check that `FILE.py:NAME` or `MODULE:NAME` exists, and return the file that holds it."""
    place, _, attribute = target.rpartition(":")
    if not place or not attribute:
        raise InputError(f"{role} python:{target}: write python:FILE.py:NAME or python:MODULE:NAME")
    if place.endswith(".py"):
        if not Path(place).is_file():
            raise InputError(f"{role} python:{target}: there is no file {place}")
        return Path(place)
    try:
        found = importlib.util.find_spec(place)
    except (ImportError, ValueError):
        found = None
    if found is None:
        raise InputError(f"{role} python:{target}: there is no module {place} on Python's path")
    return Path(found.origin) if found.origin and found.has_location else None


def hash_function(function: Any) -> str:
    """Hash a function's source code, and the arguments that a `partial` has bound."""
    bound = repr((function.args, function.keywords)) if hasattr(function, "func") else ""
    function = getattr(function, "func", function)
    if not (inspect.isroutine(function) or inspect.isclass(function)):
        function = type(function)
    try:
        source = inspect.getsource(function)
    except (OSError, TypeError):
        source = function.__qualname__  # It was typed at a prompt, which keeps no source.
    return hashlib.sha256((source + re.sub(r" at 0x\w+", "", bound)).encode()).hexdigest()[:40]


def import_target(target: str) -> Any:
    place, _, attribute = target.rpartition(":")
    if place.endswith(".py"):
        sys.path.append(str(Path(place).resolve().parent))  # So that it can import its neighbours.
        spec = importlib.util.spec_from_file_location(f"ga_mt_plugin_{Path(place).stem}", place)
        assert spec is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        # Cached bytecode would hide an edit that was made within the same second.
        exec(compile(Path(place).read_bytes(), place, "exec"), vars(module))
    else:
        module = importlib.import_module(place)
    if not hasattr(module, attribute):
        raise PluginError(f"{place} has no attribute {attribute!r}")
    return getattr(module, attribute)


def guarded(name: str, doing: str, seconds: float, work: Callable[[], Plugin]) -> Plugin:
    """Run a user's code, and turn a crash or a hang into one message."""
    try:
        # Standard output may be carrying the results.
        with contextlib.redirect_stdout(sys.stderr):
            return within(seconds, name, work)
    except PluginError:
        raise
    except (Exception, SystemExit) as error:
        raise crash_of(name, doing, error) from error


def within(seconds: float, name: str, work: Callable[[], Plugin]) -> Plugin:
    """Wait only so long. A thread cannot be stopped, so one that hangs is left behind."""
    outcome = futures.Future[Plugin]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not futures.wait([outcome], seconds).done:
        raise timeout_of(name, seconds)
    return outcome.result()


def crash_of(name: str, doing: str, error: BaseException) -> PluginError:
    ours, frames = str(Path(__file__).parent), traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return PluginError(f"{name} crashed{doing}: {first_line(error)}{place}")


def timeout_of(name: str, seconds: float) -> PluginTimeoutError:
    advice = "if it is only slow, raise --plugin-timeout"
    return PluginTimeoutError(f"{name} gave no answer in {seconds:g} s; {advice}")
