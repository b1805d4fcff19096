"""From an operator's name to a function that the loop can trust, be it built in or the user's."""

import asyncio
import contextlib
import importlib
import inspect
import pkgutil
import queue
import reprlib
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import cycle, islice
from types import SimpleNamespace
from typing import Any

from ga_mt.errors import InputError, PluginError
from ga_mt.evolution import mutations
from ga_mt.evolution.context import Context
from ga_mt.evolution.selection import Individual, Selection, nsga2, tournament
from ga_mt.plugins import FunctionName, UserFunction, crash_of, guarded, timeout_of
from ga_mt.settings import Settings

CROSSOVERS = ("auto", "sentence", "one-point", "fusion")
_WITH_LLM = (("crossover", "fusion"), ("mutation", "post-edit"))
_MODEL_METHODS = ("score", "fill", "rewrite")
_DEFAULT_MUTATIONS = {"aligned": ("rewording", "dictionary", "wordlist"), "paper": ("paper",)}


def load_user_operators(settings: Settings) -> dict[tuple[str, str], UserFunction]:
    """Load them once, so that a fault shows before any model loads. The keys are role and name."""
    modules = [module.name.replace("_", "-") for module in pkgutil.iter_modules(mutations.__path__)]
    found = {}
    for role, names, built_in in (
        ("mutation", settings.mutations, modules),
        ("crossover", filter(None, [settings.crossover]), CROSSOVERS),
        ("selection", [settings.selection], ["tournament", "nsga2"]),
    ):
        for name in names:
            if name not in built_in or isinstance(name, FunctionName):
                found[role, name] = UserFunction.named(role, name, built_in)
                _check_signature(found[role, name], settings.plugin_timeout)
    return found


@dataclass(frozen=True)
class Operators:
    """A run's mutations, crossover and selection."""

    settings: Settings
    of_the_user: Mapping[tuple[str, str], UserFunction]

    @cached_property
    def weights(self) -> Mapping[str, float]:
        """Of the mutations that the loop draws from."""
        defaults = _DEFAULT_MUTATIONS[self.settings.operators]
        named = self.settings.mutations or dict.fromkeys(defaults, 1.0)
        return {name: weight for name, weight in named.items() if name not in self.with_llm}

    @cached_property
    def with_llm(self) -> list[str]:
        """The built-in operators that call `--llm`. Calls are few, so these only propose genes."""
        named = [("crossover", self.settings.crossover)]
        named += [("mutation", name) for name in self.settings.mutations]
        return [n for role, n in _WITH_LLM if (role, n) in named and self.is_built_in(role, n)]

    @property
    def is_multi_objective(self) -> bool:
        return self.settings.selection == "nsga2" and ("selection", "nsga2") not in self.of_the_user

    def is_built_in(self, role: str, name: str | None) -> bool:
        return (role, name) not in self.of_the_user

    async def mutate(self, name: str, text: str, context: Context) -> str | list[str]:
        """Return a changed text, or all the changed texts that the mutation has to offer."""
        if function := self.of_the_user.get(("mutation", name)):
            return _checked_text(function, await self._call(function, [text], context))
        module = importlib.import_module(f"{mutations.__name__}.{name.replace('-', '_')}")
        found = module.mutate(text, context)
        changed: str | list[str] = await found if inspect.isawaitable(found) else found
        return changed

    async def cross(self, mother: str, father: str, context: Context) -> list[str]:
        """Apply the user's crossover. If it gives one child, the father stays as the other."""
        function = self.of_the_user["crossover", str(self.settings.crossover)]
        found = await self._call(function, [mother, father], context)
        children = found if isinstance(found, list | tuple) and len(found) == 2 else [found, father]
        return [_checked_text(function, child) for child in children]

    @property
    def selection(self) -> Selection:
        settings = self.settings
        if not (function := self.of_the_user.get(("selection", settings.selection))):
            return nsga2 if self.is_multi_objective else tournament(settings.tournament)

        def select(population: list[Individual], count: int) -> list[Individual]:
            work = function.load(settings.plugin_timeout)
            # DEAP's own tournaments can then be named as they are.
            has_size = "tournsize" in inspect.signature(work).parameters
            size = {"tournsize": settings.tournament} if has_size else {}
            chosen = guarded(
                str(function),
                "",
                settings.plugin_timeout,
                lambda: list(work(list(population), count, **size)),
            )
            if not (chosen and all(isinstance(each, Individual) for each in chosen)):
                raise PluginError(f"{function} must return individuals of the population")
            return list(islice(cycle(chosen), count))

        return select

    async def _call(self, function: UserFunction, texts: Sequence[str], context: Context) -> Any:
        """Run an operator on the event loop of another thread, so that it may await anything and
        cannot hang the run. What it asks of the models is answered here."""
        seconds = self.settings.plugin_timeout
        work, messages = function.load(seconds), queue.SimpleQueue[tuple[Any, Any]]()

        async def ask(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            """Pass a call to the segment's own coroutine, which alone can reach the models."""
            messages.put((reply := Future[Any](), method(*arguments, **options)))
            return await asyncio.wrap_future(reply)

        methods = {name: partial(ask, getattr(context.models, name)) for name in _MODEL_METHODS}
        lent = replace(context, models=SimpleNamespace(**methods))  # type: ignore[arg-type]
        arguments = [*texts, lent] if _takes(work, len(texts) + 1) else texts

        async def run() -> None:
            try:
                found = work(*arguments)
                messages.put((None, await found if inspect.isawaitable(found) else found))
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                messages.put((None, crash_of(str(function), "", error)))

        running = None
        while True:
            try:
                # Standard output may be carrying the results.
                with contextlib.redirect_stdout(sys.stderr):
                    running = running or asyncio.run_coroutine_threadsafe(run(), _event_loop())
                    reply, message = messages.get(timeout=seconds)
            except queue.Empty:
                if running:
                    running.cancel()
                _event_loop.cache_clear()  # Its thread may never come back.
                raise timeout_of(str(function), seconds) from None
            if isinstance(message, PluginError):
                raise message
            if reply is None:
                return message
            try:
                reply.set_result(await message)
            except (InputError, TypeError) as error:
                reply.set_exception(error)


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind_partial(*range(count))
    except TypeError:
        return False
    return True


def _check_signature(function: UserFunction, seconds: float) -> None:
    try:
        work = function.load(seconds)
    except PluginError as error:
        prefix = "" if str(function) in str(error) else f"{function}: "
        raise InputError(f"{prefix}{error}") from error
    if getattr(work, "ga_mt_role", function.role) != function.role:
        raise InputError(f"{function} is marked as a {work.ga_mt_role}")
    if not (callable(work) and _takes(work, 2)):
        wanted = {"mutation": "text, context", "crossover": "first, second, context"}
        raise InputError(f"{function} must take ({wanted.get(function.role, 'individuals, k')})")


def _checked_text(function: UserFunction, found: object) -> str:
    if not (isinstance(found, str) and found.strip()):
        raise PluginError(f"{function} returned {reprlib.repr(found)}, not a text")
    return found
