"""Values on their way between processes.

Ray hands out read-only views of its object store, for which Numba would compile each kernel a
second time, and which last only as long as Ray does. A parcel opens as a private copy instead.
"""

import os
import pickle
import tempfile
from pathlib import Path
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


class FileParcel:
    """A parcel for one process on the same node, whose arrays wait in a file until it is opened.

    The file lives for moments, in the page cache. That costs a fraction of the messages with which
    Ray's object store creates, pins, hands out and frees an object.
    """

    def __init__(self, parcel: Parcel, folder: str) -> None:
        self.frame, self.sizes = parcel.frame, [x.raw().nbytes for x in parcel.buffers]
        descriptor, self.path = tempfile.mkstemp(prefix="cdmf-", dir=folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(buffer.raw() for buffer in parcel.buffers)
        except OSError:
            Path(self.path).unlink()
            raise

    def open(self) -> Any:
        path, buffers = Path(self.path), [_aligned(size) for size in self.sizes]
        with path.open("rb") as file:
            for buffer in buffers:
                file.readinto(buffer.data)
        path.unlink()
        return pickle.loads(self.frame, buffers=buffers)


def _aligned(size: int) -> np.ndarray:
    room = np.empty(size + _ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % _ALIGNMENT :][:size]


def _aligned_copy(buffer: pickle.PickleBuffer) -> np.ndarray:
    source = np.frombuffer(pickle.PickleBuffer(buffer).raw(), np.uint8)
    copy = _aligned(len(source))
    copy[:] = source
    return copy
