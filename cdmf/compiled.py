"""How kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache

log = logging.getLogger(__name__)

# Everything in fastmath but the promise of no NaN or infinity: divergence must stay visible.
FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, keep the result on disk, and release the GIL so threads can share it.

    Where the package's folder is read-only, Numba keeps its cache in the user's cache folder.
    """
    compiled = numba.njit(nogil=True, fastmath=FASTMATH, error_model="numpy")(function)
    compiled._cache = _CheckedCache(function)
    return compiled


class _CheckedCache(FunctionCache):
    """Processes that compile at once can file one signature's code under another's name."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = super().load_overload(signature, context)
        return found if found and found.signature.args == tuple(signature) else None


class _Announcer(event.Listener):
    """Explains the wait, once. Numba sends the event only for what is not in its cache."""

    has_spoken = False

    def on_start(self, compiling: event.Event) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("cdmf.") and not self.has_spoken:
            self.has_spoken = True
            log.info("Compiling kernels for this CPU. They are kept, so later runs start faster.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
