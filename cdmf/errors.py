"""Errors whose message is all that a user needs; the command prints them without a traceback."""


class CdmfError(Exception):
    """Base of cdmf's own errors."""

    exit_code = 1


class InputError(CdmfError, ValueError):
    """The data, a setting or a path is wrong, and the message says how."""

    exit_code = 2


class DivergedError(InputError):
    """Training left the finite numbers; the message says which setting to change."""


class TrainingError(CdmfError, RuntimeError):
    """A worker or the cluster failed."""
