"""A randomised SVD of a weighted sparse matrix, the same to the bit on any number of threads."""

import dataclasses

import numpy as np
import scipy.sparse as sp

from cdmf.compiled import kernel
from cdmf.threads import thread_map
from cdmf.vectors import Width, as_table, load, store, table, width_of, zeros

_OVERSAMPLING = 8
_RATINGS_A_TASK = 1 << 19
_MOST_TASKS = 16


@dataclasses.dataclass(frozen=True)
class Weighted:
    """diag(row_weights) @ matrix @ diag(column_weights); with `pattern`, each entry is 1."""

    matrix: sp.csr_array
    row_weights: np.ndarray
    column_weights: np.ndarray
    pattern: bool = False
    threads: int = 1

    def times(self, dense: np.ndarray) -> np.ndarray:
        source = as_table(dense, self.column_weights)
        result = table(self.matrix.shape[0], dense.shape[1])

        def gather(rows: range) -> None:
            _gather(*self._arrays(), rows.start, rows.stop, source, result, width_of(source))

        thread_map(gather, self._tasks(_RATINGS_A_TASK), self.threads)
        return result[:, : dense.shape[1]] * self.row_weights.astype(np.float32)[:, None]

    def transposed_times(self, dense: np.ndarray) -> np.ndarray:
        source = as_table(dense, self.row_weights)

        def scatter(rows: range) -> np.ndarray:
            part = table(self.matrix.shape[1], dense.shape[1])
            _scatter(*self._arrays(), rows.start, rows.stop, source, part, width_of(source))
            return part

        # Each task sums into a table of its own, which only pays if it has many ratings a row.
        tasks = self._tasks(max(_RATINGS_A_TASK, 64 * self.matrix.shape[1]))
        result, *others = thread_map(scatter, tasks, self.threads)
        for part in others:
            result += part
        return result[:, : dense.shape[1]] * self.column_weights.astype(np.float32)[:, None]

    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        return self.matrix.indptr, self.matrix.indices, None if self.pattern else self.matrix.data

    def _tasks(self, size: int) -> list[range]:
        count = min(2 * (1 + self.matrix.nnz // (2 * size)), _MOST_TASKS)
        cuts = np.searchsorted(self.matrix.indptr, np.linspace(0, self.matrix.nnz, count + 1))
        return list(map(range, cuts[:-1], cuts[1:]))


def truncated_svd(
    matrix: Weighted, rank: int, passes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows' coordinates (U S), the singular values S, and the basis V, strongest first.

    Directions that the matrix does not have are zero in all three.
    """
    basis = rng.standard_normal((matrix.matrix.shape[1], rank + _OVERSAMPLING), np.float32)
    for _ in range(passes):
        basis = matrix.transposed_times(matrix.times(basis))
        rotation, lengths = _principal_axes(basis)
        basis = basis @ (rotation * reciprocal(lengths))
    coordinates = matrix.times(basis)
    rotation, lengths = (array[..., :rank] for array in _principal_axes(coordinates))
    return coordinates @ rotation, lengths, basis @ rotation


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / values, and 0 for 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)


def gram(dense: np.ndarray) -> np.ndarray:
    """dense.T @ dense in float64, without a float64 copy of it all."""
    pieces = np.array_split(dense, 1 + len(dense) // 4096)
    return np.sum([(wide := piece.astype(np.float64)).T @ wide for piece in pieces], axis=0)


def _principal_axes(dense: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    energy, axes = np.linalg.eigh(gram(dense))
    real = energy > 1e-11 * energy[-1]  # below that is float32 rounding
    lengths = np.sqrt(energy * real)
    return (axes * real)[:, ::-1].astype(np.float32), lengths[::-1].astype(np.float32)


@kernel
def _gather(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray | None,
    first: int,
    last: int,
    source: np.ndarray,
    result: np.ndarray,
    width: Width,
) -> None:
    for row in range(first, last):
        total = zeros(width)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            term = load(source, columns[at], width)
            total = total + (term if values is None else values[at] * term)
        store(result, row, total)


@kernel
def _scatter(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray | None,
    first: int,
    last: int,
    source: np.ndarray,
    result: np.ndarray,
    width: Width,
) -> None:
    for row in range(first, last):
        term = load(source, row, width)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total = load(result, columns[at], width)
            store(result, columns[at], total + (term if values is None else values[at] * term))
