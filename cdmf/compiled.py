"""How kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

log = logging.getLogger(__name__)

# Everything in fastmath but the promise of no NaN or infinity: divergence must stay visible.
FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, keep the result on disk, and release the GIL so threads can share it.

    Where the package's folder is read-only, Numba keeps its cache in the user's cache folder.
    """
    return numba.njit(cache=True, nogil=True, fastmath=FASTMATH, error_model="numpy")(function)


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
