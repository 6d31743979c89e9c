"""The CDMF paper's metrics, which ask whether an item is liked.

They rank each user's test items only. That is far easier than ranking the whole catalogue, so their
names say `in_test`.
"""

import numpy as np
import pandas as pd

from cdmf.data.scale import Scale

CUTS = (5, 10)
_LIKED_SHARE = 0.7


def usual_liked(scale: Scale) -> float:
    """70% of the way up the scale, from 0 if it starts near there: 3.5 of five stars, 7 of ten."""
    bottom = 0.0 if 0 <= scale.low <= scale.high / 4 else scale.low
    return float(f"{bottom + _LIKED_SHARE * (scale.high - bottom):.12g}")


def liking_metrics(
    users: pd.Series, actual: np.ndarray, predicted: np.ndarray, liked: float
) -> dict[str, float]:
    """Accuracy over the rows; precision and recall as means over users.

    A user is recommended those of their k best-predicted test items that are predicted as liked.
    Precision leaves out the users with none of those, and recall the users who like no test item.
    """
    is_liked, seems_liked, codes = actual >= liked, predicted >= liked, pd.factorize(users)[0]
    counts, order = np.bincount(codes), np.lexsort((-predicted, codes))
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)

    def mean_share(hits: np.ndarray, among: np.ndarray) -> float:
        parts, wholes = np.bincount(codes, hits), np.bincount(codes, among)
        return float(np.mean(parts[wholes > 0] / wholes[wholes > 0])) if among.any() else np.nan

    offers = {k: seems_liked & (place < k) for k in CUTS}
    return {
        "accuracy": float(np.mean(seems_liked == is_liked)),
        **{f"precision@{k}_in_test": mean_share(o & is_liked, o) for k, o in offers.items()},
        **{f"recall@{k}_in_test": mean_share(o & is_liked, is_liked) for k, o in offers.items()},
    }
