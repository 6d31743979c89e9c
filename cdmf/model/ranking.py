"""Each user's best unrated items, under codes."""

from functools import partial

import numpy as np

from cdmf.model.blas import serial_blas
from cdmf.model.blend import askers_of, blended
from cdmf.model.derived import Derived
from cdmf.model.fitted import Fitted, Part
from cdmf.model.selection import Lists, Rated, select, select_blended
from cdmf.solvers.factors import Factors
from cdmf.threads import spans, thread_map
from cdmf.vectors import width_of

_CELLS_A_TASK = 1 << 21
_MOST_USERS_A_TASK = 256


def top_items(
    fitted: Fitted,
    derived: Derived,
    users: np.ndarray,
    n: int,
    by: str,
    allowed: np.ndarray,
    threads: int = 1,
) -> Lists:
    """`by` is blend, rating or popularity, and `allowed` is a mask by item code.

    Ranked by rating, the scores are the predictor's.
    """
    distinct, places = np.unique(users, return_inverse=True)  # all unknown users share one list
    shape = len(distinct), max(1, min(n, int(np.count_nonzero(allowed))))
    matrix = fitted.ratings.matrix
    lists = Lists(np.empty(shape, np.int32), np.empty(shape))
    exposure = derived.exposure(threads) if by == "blend" else None

    def by_keys(part: Part, rows: np.ndarray) -> None:
        some = distinct[rows]
        if by == "popularity":
            keys = np.tile(fitted.ratings.item_counts.astype(np.float32), (len(some), 1))
        else:
            with serial_blas():
                keys = _all_scores(part, some)
                keys = blended(fitted, exposure.rows(matrix, some), keys) if exposure else keys
        found = Lists(lists.items[rows], lists.scores[rows])
        select(keys, Rated(some, matrix.indptr, matrix.indices), allowed, found)
        lists.items[rows], lists.scores[rows] = found

    def by_shelf(part: Part, rows: np.ndarray) -> None:
        assert exposure is not None
        some, shelf = distinct[rows], derived.shelf(fitted.part_number(distinct[rows[0]]))
        askers = askers_of(fitted, part.factors, part.rows(some), exposure.profiles(matrix, some))
        found, rated = Lists(*(x[rows] for x in lists)), Rated(some, matrix.indptr, matrix.indices)
        select_blended(askers, shelf, rated, allowed, found, width_of(shelf.boosts))
        lists.items[rows], lists.scores[rows] = found
        if len(blind := rows[~askers.profiles.any(axis=1)]):  # their exposure is popularity
            by_keys(part, blind)

    size, tasks = min(max(8, _CELLS_A_TASK // len(allowed)), _MOST_USERS_A_TASK), []
    for part, chosen in fitted.by_part(distinct):
        rank = by_shelf if exposure and isinstance(part.predictor, Factors) else by_keys
        rows = np.arange(len(distinct))[chosen]
        tasks += [partial(rank, part, rows[span]) for span in spans(len(rows), size) if len(rows)]
    thread_map(lambda task: task(), tasks, threads)
    return Lists(lists.items[places], lists.scores[places])


def _all_scores(part: Part, users: np.ndarray) -> np.ndarray:
    rows, items = part.rows(users), np.arange(len(part.rated_items), dtype=np.int32)
    if isinstance(part.predictor, Factors):
        return part.predictor.all_scores(rows)
    scores = part.predictor.scores(np.repeat(rows, len(items)), np.tile(items, len(rows)))
    return scores.reshape(len(rows), len(items))
