"""Biases alone."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from cdmf.data.biases import Biases, residuals, user_biases
from cdmf.data.ratings import Ratings
from cdmf.settings import Settings
from cdmf.solvers.baselines.whole import Whole
from cdmf.solvers.factors import Factors


class BiasLearner:
    def __init__(self, settings: Settings, scores: sp.csr_array, threads: int) -> None:
        self.penalty, self.by_user, self.by_item = settings.penalty, scores, scores.T.tocsr()
        self.biases = Biases(*(np.zeros(rows, np.float32) for rows in scores.shape))
        self.state = self.biases._asdict()

    def epoch(self, epoch: int) -> float:
        users, items = self.biases
        items[...] = user_biases(self.by_item, users, self.penalty)
        users[...] = user_biases(self.by_user, items, self.penalty)
        return float(np.square(residuals(self.by_user, self.biases)).sum())

    def finish(self) -> Factors:
        users, items = (np.column_stack([np.zeros_like(side), side]) for side in self.biases)
        return Factors.of(users, items)


class Bias(Whole):
    """score = b_u + b_i, by alternating least squares, items first.

    Each bias is its row's sum of residuals over (count + penalty). An unknown id's is 0.
    """

    learner = BiasLearner

    @classmethod
    def defaults(cls, settings: Settings, ratings: Ratings) -> dict[str, Any]:
        return {"epochs": 5, "penalty": 4.0}
