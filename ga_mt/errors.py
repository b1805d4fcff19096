"""Failures that a user can act on. Each is shown as one line, without a traceback."""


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


def first_line(error: BaseException) -> str:
    """A foreign exception in one line, for use inside our own messages."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__
