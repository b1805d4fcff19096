"""Failures that a user can act on. Each is shown as one line, without a traceback."""

from dataclasses import dataclass


class GaMtError(Exception):
    """The base of every error that ga-mt raises on purpose."""

    exit_status = 1


class InputError(GaMtError):
    """A file, setting or name that cannot be used as given."""

    exit_status = 2


class ModelError(InputError):
    """A model that is missing, gated, corrupt or unfit for its job."""


class PluginError(GaMtError):
    """A user's metric that crashed or gave an unusable answer."""


class PluginTimeoutError(PluginError):
    """A user's metric that hung."""


class ServerError(GaMtError):
    """A model's server that no request can use, so the run stops."""


class RequestError(GaMtError):
    """A request that a model's server failed, or answered with nothing of use."""


class LostActorError(GaMtError):
    """A Ray actor that died while it held a segment's work."""


@dataclass(frozen=True)
class Failure:
    """An error as a value, which crosses processes without Ray's tracebacks."""

    message: str
    kind: type[GaMtError] = GaMtError

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, GaMtError):
            return cls(str(error), type(error))
        return cls(first_line(error))

    @property
    def lost_actor(self) -> bool:
        return self.kind is LostActorError

    def as_error(self) -> GaMtError:
        return self.kind(self.message)


def first_line(error: BaseException) -> str:
    """A foreign exception in one line, for use inside our own messages."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__
