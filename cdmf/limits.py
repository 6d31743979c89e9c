"""Sizes past which cdmf refuses, before it allocates. Each is well above real use."""

from cdmf.errors import InputError

MAX_RANK = 1024
MAX_COMMUNITIES = 1024
MAX_LINE_BYTES = 4 << 20


def require_memory(needed_bytes: float, what: str) -> None:
    """Refuse `what` (such as "Training at rank 512") if it would not fit in memory."""
    available = available_memory()
    if needed_bytes > available:
        raise InputError(
            f"{what} needs about {needed_bytes / 2**30:,.1f} GiB of memory, "
            f"and {available / 2**30:,.1f} GiB is available."
        )


def available_memory() -> int:
    """Bytes that this process can still take."""
    import psutil

    return int(psutil.virtual_memory().available)
