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

    A user's list is their k best-predicted test items, or all if they have fewer. Recall leaves
    out the users who like none of theirs.
    """
    is_liked, codes = actual >= liked, pd.factorize(users)[0]
    counts, likes = np.bincount(codes), np.bincount(codes, is_liked)
    order = np.lexsort((-predicted, codes))
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    hits = {k: np.bincount(codes, is_liked & (place < k)) for k in CUTS}
    metrics = {"accuracy": np.mean((predicted >= liked) == is_liked)}
    for k in CUTS:
        metrics[f"precision@{k}_in_test"] = np.mean(hits[k] / np.minimum(counts, k))
    for k in CUTS:
        recalls = hits[k][likes > 0] / likes[likes > 0]
        metrics[f"recall@{k}_in_test"] = recalls.mean() if len(recalls) else np.nan
    return {name: float(value) for name, value in metrics.items()}
