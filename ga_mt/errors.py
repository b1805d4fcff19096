"""Failures that a user can act on. Each is shown as one line, without a traceback.

Any other exception is a bug of ours, which stops the run and keeps its traceback.
"""

import traceback

from ga_mt.redaction import redacted

_MODEL_CODE = ("torch.nn.modules.", "transformers.", "comet.", "sentencepiece.")


class GaMtError(Exception):
    """The base of every error that ga-mt raises on purpose."""

    exit_status = 1

    def __init__(self, message: str = "") -> None:
        super().__init__(redacted(message))


class InputError(GaMtError):
    """A file, setting or name that cannot be used as given."""

    exit_status = 2


class PluginError(GaMtError):
    """A user's metric that crashed or gave an unusable answer."""


class PluginTimeoutError(PluginError):
    """A user's metric that hung."""


class FatalError(GaMtError):
    """A fault that no retry can mend, such as a NaN or an unusable server, so the run stops."""


class ModelError(InputError, FatalError):
    """A model that is missing, gated, corrupt or unfit for its job."""


class RequestError(GaMtError):
    """A request that a model's server failed, or answered with nothing of use."""


class SingleRequestError(RequestError):
    """A request that failed while the server answers others."""


class RefusedRequestError(SingleRequestError):
    """A request whose text the server or the model would not answer."""


class LostActorError(GaMtError):
    """A Ray actor that died while it held a segment's work."""


def as_failure(error: Exception) -> GaMtError:
    """Return the error as a value, with no traceback to hold memory or to cross processes.
    A bug is raised again, since no retry or fallback may hide it."""
    if isinstance(error, GaMtError):
        return type(error)(str(error))
    if isinstance(error, MemoryError) or _is_from_a_model(error):
        return GaMtError(first_line(error))
    raise error


def _is_from_a_model(error: Exception) -> bool:
    """Whether a network or a tokeniser raised it, after our code had handed over to them."""
    if type(error).__module__ == "torch":  # A GPU reports its faults at some later call.
        return True
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        module = f"{frame.f_globals.get('__name__')}."
        if module.startswith(("ga_mt.", *_MODEL_CODE)):
            return module.startswith(_MODEL_CODE)
    return False


def first_line(error: BaseException) -> str:
    """A foreign exception in one line, for use inside our own messages."""
    lines = redacted(str(error)).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__
