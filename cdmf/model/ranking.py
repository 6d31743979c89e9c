"""Each user's best unrated items, under codes.

The blend ranks by max(exposure, tiny) * exp(LIKING * z). Exposure says how likely the user is to
rate the item at all, and z is the unclipped predicted rating in standard deviations from the mean.
"""

from typing import NamedTuple

import numpy as np

from cdmf.model.fitted import Fitted, Part
from cdmf.threads import spans, thread_map

LIKING = 0.5
TINY = 1e-6
_CELLS_A_TASK = 1 << 20


class Lists(NamedTuple):
    """Users x n, best first. A list that runs out of items ends in -1."""

    items: np.ndarray
    scores: np.ndarray


def top_items(
    fitted: Fitted, users: np.ndarray, n: int, by: str, allowed: np.ndarray, threads: int = 1
) -> Lists:
    """`allowed` is a mask by item code."""
    n = max(1, min(n, np.count_nonzero(allowed)))
    lists = Lists(np.full((len(users), n), -1, np.int32), np.zeros((len(users), n)))
    matrix = fitted.ratings.matrix

    def rank(task: tuple[Part, np.ndarray]) -> None:
        part, places = task
        some = users[places]
        z = fitted.standard.scores(
            fitted.scale.ratings(_all_scores(part, some, len(allowed)), False).ravel()
        ).reshape(len(some), -1)
        if by == "blend":
            exposure = fitted.footprint.users[some] @ fitted.footprint.exposure().T
            exposure[some == fitted.ratings.users.unknown] = fitted.ratings.item_counts / len(
                fitted.ratings.users
            )
            keys = np.maximum(exposure, TINY) * np.exp(LIKING * z)
        else:
            keys = fitted.standard.ratings(z, clip=False)
        keys[:, ~allowed] = -np.inf
        for row, user in enumerate(some):
            keys[row, matrix.indices[matrix.indptr[user] : matrix.indptr[user + 1]]] = -np.inf
        best = np.argsort(-keys, axis=1, kind="stable")[:, :n]
        lists.scores[places] = np.take_along_axis(keys, best, 1)
        lists.items[places] = np.where(lists.scores[places] > -np.inf, best, -1)

    size, everyone = max(1, _CELLS_A_TASK // len(allowed)), np.arange(len(users))
    groups = [(part, everyone[chosen]) for part, chosen in fitted.by_part(users)]
    tasks = [
        (part, all[span]) for part, all in groups for span in spans(len(all), size) if len(all)
    ]
    thread_map(rank, tasks, threads)
    return lists


def _all_scores(part: Part, users: np.ndarray, items: int) -> np.ndarray:
    pairs = (
        np.repeat(part.rows(users), items),
        np.tile(np.arange(items, dtype=np.int32), len(users)),
    )
    return part.predictor.scores(*pairs).reshape(len(users), items)
