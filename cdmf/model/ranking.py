"""Each user's best unrated items, under codes.

The blend ranks by max(exposure, tiny) * exp(LIKING * z), where z is the unclipped predicted rating
in standard deviations from the mean. By predicted rating alone, obscure items would head the lists.
"""

from collections.abc import Callable

import numpy as np

from cdmf.model.blas import serial_blas
from cdmf.model.exposure import Exposure
from cdmf.model.fitted import Fitted, Part
from cdmf.model.selection import TINY, Boost, Lists, select
from cdmf.solvers.factors import Factors
from cdmf.threads import spans, thread_map

LIKING = 0.5
_CELLS_A_TASK = 1 << 21
_ROUNDING = 1e-3  # keeps a ceiling above what float32 sums can reach

# Takes a part and some of its users; gives their keys for every item, and perhaps a boost.
Keys = Callable[[Part, np.ndarray], tuple[np.ndarray, Boost | None]]


def top_items(
    fitted: Fitted, users: np.ndarray, n: int, keys: Keys, allowed: np.ndarray, threads: int = 1
) -> Lists:
    """`allowed` is a mask by item code."""
    shape, matrix = (len(users), max(1, min(n, np.count_nonzero(allowed)))), fitted.ratings.matrix
    lists = Lists(np.empty(shape, np.int32), np.empty(shape))

    def rank(task: tuple[Part, np.ndarray]) -> None:
        part, places = task
        some, found = users[places], Lists(lists.items[places], lists.scores[places])
        values, boost = keys(part, some)
        select(values, some, matrix.indptr, matrix.indices, allowed, boost, found)
        lists.items[places], lists.scores[places] = found

    size, tasks = max(8, _CELLS_A_TASK // len(allowed)), []
    for part, chosen in fitted.by_part(users):
        places = np.arange(len(users))[chosen]
        tasks += [(part, places[span]) for span in spans(len(places), size)]
    with serial_blas():
        thread_map(rank, tasks, threads)
    return lists


def by_rating(part: Part, users: np.ndarray) -> tuple[np.ndarray, None]:
    """The keys are the predictor's scores."""
    return _all_scores(part, users), None


def by_popularity(fitted: Fitted) -> Keys:
    counts = fitted.ratings.item_counts.astype(np.float32)
    return lambda part, users: (np.tile(counts, (len(users), 1)), None)


def by_blend(fitted: Fitted, exposure: Exposure) -> Keys:
    slope = LIKING * fitted.scale.unit / fitted.standard.unit
    offset = LIKING * (fitted.scale.origin - fitted.standard.origin) / fitted.standard.unit

    def keys(part: Part, users: np.ndarray) -> tuple[np.ndarray, Boost | None]:
        exposed, factors = exposure.rows(fitted.ratings.matrix, users), part.predictor
        if not isinstance(factors, Factors) or factors.has_blanks:
            boosts = np.exp(np.minimum(offset + slope * _all_scores(part, users), 50))
            return np.maximum(exposed, TINY) * boosts, None
        rows = part.rows(users)
        tastes = factors.user_factors[rows]
        offsets = offset + slope * factors.user_biases[rows].astype(np.float64)
        most = factors.item_biases.max() + np.linalg.norm(tastes, axis=1) * factors.longest_item
        ceilings = np.exp(np.minimum(offsets + slope * most + _ROUNDING, 700))
        items = factors.item_factors, factors.item_biases
        return exposed, Boost(offsets, slope, tastes, *items, ceilings)

    return keys


def _all_scores(part: Part, users: np.ndarray) -> np.ndarray:
    rows, items = part.rows(users), np.arange(len(part.rated_items), dtype=np.int32)
    if isinstance(part.predictor, Factors):
        return part.predictor.all_scores(rows)
    scores = part.predictor.scores(np.repeat(rows, len(items)), np.tile(items, len(rows)))
    return scores.reshape(len(rows), len(items))
