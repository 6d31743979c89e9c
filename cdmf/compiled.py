"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Everything in fastmath but the promise of no NaN or infinity: divergence must stay visible.
FASTMATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, keep the result on disk, and release the GIL so threads can share it.

    Where the package's folder is read-only, Numba keeps its cache in the user's cache folder.
    """
    return numba.njit(cache=True, nogil=True, fastmath=FASTMATH, error_model="numpy")(function)
