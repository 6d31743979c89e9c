"""Sizes past which cdmf refuses, before it allocates. Each is well above real use."""

import contextlib
from pathlib import Path

from cdmf.errors import InputError

MAX_RANK = 1024
MAX_COMMUNITIES = 1024
MAX_LINE_BYTES = 4 << 20

_CGROUP = Path("/sys/fs/cgroup")
_CONTAINER_LIMITS = (_CGROUP / "memory.max", _CGROUP / "memory/memory.limit_in_bytes")


def require_memory(needed_bytes: float, what: str) -> None:
    """Refuse `what` (such as "Training at rank 512") if it would not fit in memory."""
    available = available_memory()
    if needed_bytes > available:
        raise InputError(
            f"{what} needs about {needed_bytes / 2**30:,.1f} GiB of memory, "
            f"and {available / 2**30:,.1f} GiB is available."
        )


def available_memory() -> int:
    """Bytes that this process can still take, on the machine and within a container's limit."""
    import psutil

    available = psutil.virtual_memory().available
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # No limit is written as "max".
            available = min(available, int(path.read_text()) - psutil.Process().memory_info().rss)
    return max(int(available), 0)
