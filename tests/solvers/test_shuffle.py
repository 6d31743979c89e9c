import itertools

import numpy as np

from cdmf.solvers.fpsg.grid import _WINDOW, Entries, _shuffle_windows


def test_the_shuffle_equals_fisher_yates_within_each_window():
    starts, seed = [0, 0, 1, 9, 2 * _WINDOW + 50], 12345
    expected, random = list(range(starts[-1])), seed
    for start, end in itertools.pairwise(starts):
        for at in range(start, end):
            random = (random * 6364136223846793005 + 1442695040888963407) % 2**64
            place = (at - start) % _WINDOW
            other = at - place + int((random >> 32) / 2**32 * (place + 1))
            expected[at], expected[other] = expected[other], expected[at]
    entries = Entries(*(np.arange(starts[-1], dtype=kind) for kind in ("u4", "u4", "f4")))
    _shuffle_windows(entries, np.array(starts), np.uint64(seed))
    assert [column.tolist() for column in entries] == [expected] * 3
