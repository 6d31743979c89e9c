"""SVD++ (Koren 2008)."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from cdmf.data.biases import fit_biases
from cdmf.data.ratings import Ratings, column_counts, with_values
from cdmf.seeds import stream
from cdmf.settings import Settings
from cdmf.solvers.baselines.kernels import Rated, SvdppModel, svdpp_sweep
from cdmf.solvers.baselines.whole import Whole
from cdmf.solvers.factors import Factors
from cdmf.vectors import as_table, width_of

_START_DEVIATION = 0.03


class SvdppLearner:
    def __init__(self, settings: Settings, scores: sp.csr_array, threads: int) -> None:
        self.settings, self.scores = settings, scores
        rng = stream(settings.seed, "start")
        self.rated = Rated.shuffled(scores, rng)
        users, items = np.diff(scores.indptr) > 0, column_counts(scores) > 0

        def start(is_rated: np.ndarray) -> np.ndarray:
            gaussian = rng.standard_normal((len(is_rated), settings.rank), np.float32)
            return as_table(gaussian, _START_DEVIATION * is_rated)

        self.model = SvdppModel(start(users), start(items), start(items), *fit_biases(scores))
        self.state = self.model._asdict()

    def epoch(self, epoch: int) -> float:
        settings, width = self.settings, width_of(self.model.users)
        order = stream(settings.seed, "users", epoch).permutation(self.scores.shape[0])
        return svdpp_sweep(self.rated, order, self.model, settings.step, settings.penalty, width)

    def finish(self) -> Factors:
        """The implicit term is folded into the users' factors."""
        model, counts = self.model, np.diff(self.scores.indptr)
        weights = np.repeat(np.maximum(counts, 1) ** -0.5, counts).astype(np.float32)
        users = model.users + with_values(self.scores, weights) @ model.implicit
        users, items = (rows[:, : self.settings.rank].copy() for rows in (users, model.items))
        return Factors(users, items, model.user_biases, model.item_biases)


class Svdpp(Whole):
    """score = b_u + b_i + q_i . (p_u + sum of y_j over the user's n items / sqrt(n))

    Stochastic gradient descent with one step and one penalty, a user at a time in a shuffled order.
    An unknown id has no bias and no factors.
    """

    learner = SvdppLearner

    @classmethod
    def defaults(cls, settings: Settings, ratings: Ratings) -> dict[str, Any]:
        return {"rank": 32, "epochs": 30, "step": 0.009, "penalty": 0.045}
