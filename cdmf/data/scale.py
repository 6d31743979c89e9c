"""Ratings and scores. Solvers learn scores, so that one setting suits every rating scale."""

import dataclasses
from typing import Self

import numpy as np

from cdmf.errors import InputError
from cdmf.records import Record
from cdmf.threads import spans

_CHUNK = 1 << 16  # float64 temporaries stay in the cache
_LARGEST = 1e100


@dataclasses.dataclass(frozen=True)
class Scale(Record):
    """rating = origin + unit * score. `mean`, `low` and `high` describe the training ratings."""

    origin: float
    unit: float
    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, ratings: np.ndarray) -> Self:
        """The scale on which `ratings` have mean 0 and variance 1."""
        low, high = float(ratings.min()), float(ratings.max())
        if max(-low, high) > _LARGEST:
            raise InputError(f"Ratings must lie within ±{_LARGEST:g}; these span {low} to {high}.")
        mean = min(max(float(ratings.mean(dtype=np.float64)), low), high)
        deviations = (ratings[span] - np.float64(mean) for span in spans(len(ratings), _CHUNK))
        variance = sum(np.einsum("i,i", chunk, chunk) for chunk in deviations) / len(ratings)
        return cls(mean, float(np.sqrt(variance)) or 1.0, mean, low, high)

    def unscaled(self) -> Self:
        """The scale whose scores are the ratings themselves, as the papers use them."""
        return dataclasses.replace(self, origin=0.0, unit=1.0)

    @property
    def mean_score(self) -> float:
        return (self.mean - self.origin) / self.unit

    def scores(self, ratings: np.ndarray) -> np.ndarray:
        scores = np.empty(len(ratings), np.float32)
        for span in spans(len(ratings), _CHUNK):
            scores[span] = (ratings[span] - np.float64(self.origin)) * (1 / self.unit)
        return scores

    def ratings(self, scores: np.ndarray, clip: bool = True) -> np.ndarray:
        ratings = self.origin + np.float64(self.unit) * scores
        return np.clip(ratings, self.low, self.high) if clip else ratings
