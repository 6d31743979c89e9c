"""How unsure a Bayesian model is: the ratings' own noise, and its doubt of each user and item."""

import dataclasses

import numpy as np

from cdmf.records import Record


@dataclasses.dataclass(frozen=True)
class Uncertainty(Record):
    """Doubts are in units of the noise. `model/intervals.py` makes a score's variance of them."""

    noise: float
    user_priors: np.ndarray  # how many ratings the prior is worth, for each factor and the bias
    item_doubts: np.ndarray  # by code; the last also stands for any item that is added later

    def of_items(self, items: np.ndarray) -> np.ndarray:
        return self.item_doubts.take(items, mode="clip")


def doubts(counts: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """For rows with these counts of ratings: each value's variance given all others, summed."""
    distinct, which = np.unique(counts, return_inverse=True)
    return (1 / np.add.outer(distinct, priors)).sum(1).astype(np.float32)[which]
