"""Values on their way between processes.

Ray hands out read-only views of its object store, for which Numba would compile each kernel a
second time, and which last only as long as Ray does. A parcel opens as a private copy instead.
"""

import pickle
from typing import Any

import numpy as np
from ray import cloudpickle

_ALIGNMENT = 64  # bytes; a table's rows start on a cache line


class Parcel:
    def __init__(self, value: Any) -> None:
        self.buffers: list[pickle.PickleBuffer] = []
        self.frame = cloudpickle.dumps(value, 5, self.buffers.append)

    def open(self) -> Any:
        return pickle.loads(self.frame, buffers=map(_aligned_copy, self.buffers))


def _aligned_copy(buffer: pickle.PickleBuffer) -> np.ndarray:
    source = np.frombuffer(pickle.PickleBuffer(buffer).raw(), np.uint8)
    room = np.empty(len(source) + _ALIGNMENT, np.uint8)
    copy = room[-room.ctypes.data % _ALIGNMENT :][: len(source)]
    copy[:] = source
    return copy
