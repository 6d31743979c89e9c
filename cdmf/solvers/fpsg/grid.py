"""One worker's ratings, sorted into blocks: bands of its users by bands of each item strip."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cdmf.compiled import kernel
from cdmf.solvers.strips import Strips, balanced_cuts
from cdmf.threads import run_in_order

LOOKAHEAD = 12  # ratings ahead whose rows a sweep prefetches; the arrays are padded by as many
_BLOCK_RATINGS = 1 << 15  # long enough to outweigh handing a block to a thread
_FEWEST_BANDS = 8  # over all strips; with fewer, an epoch goes too nearly user by user
_WINDOW = 4096  # ratings shuffled together; their users' rows fit in the cache
_CACHE_BYTES = 1 << 19


class Entries(NamedTuple):
    users: np.ndarray  # row within the worker
    items: np.ndarray  # row within the strip
    scores: np.ndarray


def bands_for(ratings: int, items: int, rank: int, workers: int) -> int:
    """Bands a side for one worker and strip. It must not depend on the threads."""
    visit = ratings / workers**2
    to_fit_cache = min(4 * rank * items / workers / _CACHE_BYTES, math.sqrt(visit / 1024))
    return max(
        int(math.sqrt(visit / _BLOCK_RATINGS)), int(to_fit_cache), -(-_FEWEST_BANDS // workers)
    )


class Grid:
    def __init__(self, scores: sp.csr_array, strips: Strips, rng: np.random.Generator) -> None:
        self.bands = bands = strips.bands
        item_band, item_row = strips.places()
        user_cuts = balanced_cuts(np.diff(scores.indptr), bands)
        padded = scores.nnz + LOOKAHEAD
        self.entries = Entries(*(np.zeros(padded, kind) for kind in ("u4", "u4", "f4")))
        starts = np.zeros(bands * len(strips) * bands + 1, np.int64)
        matrix = scores.indptr, scores.indices, scores.data
        _sort_into_blocks(*matrix, user_cuts, item_band, item_row, starts, self.entries)
        _shuffle_windows(self.entries, starts, rng.integers(2**63, dtype=np.uint64))
        spans = np.column_stack([starts[:-1], starts[1:]]).astype(np.uint64)
        self._spans = spans.reshape(bands, len(strips), bands, 2).swapaxes(0, 1)

    def schedule(self, rng: np.random.Generator) -> np.ndarray:
        """For each strip, its blocks' (start, end), one shuffled diagonal after another."""
        diagonal, row = np.divmod(np.arange(self.bands**2), self.bands)
        rows, columns = rng.permutation(self.bands), rng.permutation(self.bands)
        blocks = self._spans[:, rows[row], columns[(row + diagonal) % self.bands]]
        return np.ascontiguousarray(blocks)

    def run(self, sweep: Callable[[slice], None], threads: int) -> None:
        """Sweep a strip's schedule, each block after those before it in its row and column."""
        if threads == 1:
            sweep(slice(None))
        else:
            waits = _predecessors(self.bands)
            run_in_order(lambda at: sweep(slice(at, at + 1)), waits, min(threads, self.bands))


@functools.cache
def _predecessors(bands: int) -> list[tuple[int, ...]]:
    """A block follows the last diagonal's block in its own row, and that in the next row."""
    return [
        ((diagonal - 1) * bands + row, (diagonal - 1) * bands + (row + 1) % bands)
        if diagonal
        else ()
        for diagonal in range(bands)
        for row in range(bands)
    ]


@kernel
def _sort_into_blocks(
    row_starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    user_cuts: np.ndarray,
    item_band: np.ndarray,
    item_row: np.ndarray,
    starts: np.ndarray,
    entries: Entries,
) -> None:
    """A counting sort, which leaves each block in user order and its start in `starts`."""
    across = (len(starts) - 1) // (len(user_cuts) - 1)
    for band in range(len(user_cuts) - 1):
        first, last = user_cuts[band], user_cuts[band + 1]
        free = np.zeros(across, np.int64)
        for at in range(np.uint64(row_starts[first]), np.uint64(row_starts[last])):
            free[item_band[np.uint32(columns[at])]] += 1
        for column in range(across):
            block = band * across + column
            starts[block + 1] = starts[block] + free[column]
            free[column] = starts[block]
        for user in range(first, last):
            for at in range(np.uint64(row_starts[user]), np.uint64(row_starts[user + 1])):
                item = np.uint32(columns[at])
                to = np.uint64(free[item_band[item]])
                free[item_band[item]] += 1
                entries.users[to], entries.items[to] = user, item_row[item]
                entries.scores[to] = values[at]


@kernel
def _shuffle_windows(entries: Entries, starts: np.ndarray, random: np.uint64) -> None:
    """Fisher-Yates within windows of each block. Unshuffled, each update would await the last."""
    users, items, scores = entries
    for block in range(len(starts) - 1):
        for window in range(starts[block], starts[block + 1], _WINDOW):
            first = np.uint64(window)
            for a in range(first, np.uint64(min(window + _WINDOW, starts[block + 1]))):
                # Knuth's 64-bit linear congruential generator; its high bits are the good ones.
                random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                b = first + (
                    (random >> np.uint64(32)) * (a - first + np.uint64(1)) >> np.uint64(32)
                )
                users[a], users[b] = users[b], users[a]
                items[a], items[b] = items[b], items[a]
                scores[a], scores[b] = scores[b], scores[a]
