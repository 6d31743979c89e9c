"""The predictor of every factorising solver."""

import dataclasses
from typing import Self

import numpy as np

from cdmf.compiled import kernel
from cdmf.solvers.base import Predictor, Problem
from cdmf.solvers.uncertainty import Uncertainty
from cdmf.threads import spans, thread_map


@dataclasses.dataclass(frozen=True)
class Factors(Predictor):
    """score = user bias + item bias + user factors . item factors

    All float32 and C-ordered; the last rows are the unknown user's and item's.
    """

    user_factors: np.ndarray
    item_factors: np.ndarray
    user_biases: np.ndarray
    item_biases: np.ndarray
    # Where a solver has no opinion of some rows: masks of them, and the score that they get.
    blank_users: np.ndarray | None = None
    blank_items: np.ndarray | None = None
    blank_score: float = 0.0
    uncertainty: Uncertainty | None = None  # of a Bayesian model

    @classmethod
    def of(cls, users: np.ndarray, items: np.ndarray) -> Self:
        """From rows of factors that end with the bias."""
        return cls(
            user_factors=users[:, :-1].copy(),
            item_factors=items[:, :-1].copy(),
            user_biases=users[:, -1].copy(),
            item_biases=items[:, -1].copy(),
        )

    def blank_where_unrated(self, problem: Problem) -> Self:
        """A copy that predicts the mean for users and items without ratings."""
        return dataclasses.replace(
            self,
            blank_users=problem.user_counts == 0,
            blank_items=problem.item_counts == 0,
            blank_score=problem.scale.mean_score,
        )

    def blended(self, other: Self, share: float) -> Self:
        """The model that takes `share` of each score from the other."""

        def joined(own: np.ndarray, others: np.ndarray) -> np.ndarray:
            return np.hstack([(1 - share) ** 0.5 * own, share**0.5 * others])

        return dataclasses.replace(
            self,
            user_factors=joined(self.user_factors, other.user_factors),
            item_factors=joined(self.item_factors, other.item_factors),
            user_biases=(1 - share) * self.user_biases + share * other.user_biases,
            item_biases=(1 - share) * self.item_biases + share * other.item_biases,
        )

    def scores(self, users: np.ndarray, items: np.ndarray, threads: int = 1) -> np.ndarray:
        scores = np.empty(len(users), np.float32)

        def multiply(span: slice) -> None:
            _dots(self.user_factors, self.item_factors, users[span], items[span], scores[span])
            scores[span] += self.user_biases[users[span]] + self.item_biases[items[span]]

        thread_map(multiply, spans(len(users), 1 << 16), threads)
        for blank, rows in ((self.blank_users, users), (self.blank_items, items)):
            if blank is not None:
                scores[blank[rows]] = self.blank_score
        return scores

    def all_scores(self, users: np.ndarray) -> np.ndarray:
        """Users x items."""
        scores = self.user_factors[users] @ self.item_factors.T
        scores += self.item_biases
        scores += self.user_biases[users, None]
        if self.blank_users is not None:
            scores[self.blank_users[users]] = self.blank_score
        if self.blank_items is not None:
            np.copyto(scores, self.blank_score, where=self.blank_items)
        return scores

    def items_without_blanks(self) -> tuple[np.ndarray, np.ndarray]:
        """Items' biases and factors that give the same scores for all but blank users.

        Only solvers that give every user one bias have blanks, so an item's bias can say it all.
        """
        if (blank := self.blank_items) is None:
            return self.item_biases, self.item_factors
        biases = np.where(blank, self.blank_score - self.user_biases[0], self.item_biases)
        return biases, self.item_factors * ~blank[:, None]


@kernel
def _dots(
    left: np.ndarray, right: np.ndarray, users: np.ndarray, items: np.ndarray, result: np.ndarray
) -> None:
    for pair in range(len(result)):
        p, q = left[users[pair]], right[items[pair]]
        total = np.float32(0)
        for factor in range(len(p)):
            total += p[factor] * q[factor]
        result[pair] = total
