"""BLAS on one thread while cdmf's own threads share the work, which also fixes its sums' order."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_libraries = functools.cache(ThreadpoolController)  # finding them takes longer than one list
_lock, _limit, _holders = threading.Lock(), ExitStack(), []  # type: ignore[var-annotated]


@contextmanager
def serial_blas() -> Iterator[None]:
    """Callers may overlap, as a server's threads do: the last to leave lifts the limit."""
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limit.close()
