"""The range in which a rating is likely to fall, from a Bayesian model."""

from statistics import NormalDist

import numpy as np

from cdmf.data.ratings import with_values
from cdmf.errors import InputError
from cdmf.model.fitted import Fitted, Part
from cdmf.solvers.factors import Factors
from cdmf.solvers.uncertainty import Uncertainty, doubts
from cdmf.threads import spans

_DOUBT_SHARE = 0.5  # a user's doubt and an item's both count what is unsure in the two together
_NOISE_COUNT = 15.0  # a user with this many ratings has half their own noise, half everybody's
_USUAL_COVERAGE = 0.9
_USERS_AT_ONCE = 8192


def has_intervals(fitted: Fitted) -> bool:
    predictor = fitted.parts[0].predictor
    return isinstance(predictor, Factors) and predictor.uncertainty is not None


def intervals(
    fitted: Fitted, users: np.ndarray, items: np.ndarray, coverage: float | None, threads: int
) -> dict[str, np.ndarray]:
    """The ends, `low` and `high`, for pairs of codes."""
    coverage = _USUAL_COVERAGE if coverage is None else coverage
    if not 0 < coverage < 1:
        raise InputError(f"The coverage must lie between 0 and 1, such as 0.9, not {coverage}.")
    if not has_intervals(fitted):
        raise InputError("Only a Bayesian model gives intervals. Use --preset accurate.")
    scores, variances = np.empty((2, len(users)))
    for part, chosen in fitted.by_part(users):
        unsure = part.factors.uncertainty
        assert unsure is not None
        distinct, which = np.unique(users[chosen], return_inverse=True)
        user_doubts = doubts(fitted.ratings.user_counts[distinct], unsure.user_priors)
        pieces = spans(len(distinct), _USERS_AT_ONCE)
        noise = np.concatenate(
            [_noise(fitted, part, unsure, distinct[some], user_doubts[some]) for some in pieces]
        )
        doubt = _DOUBT_SHARE * (user_doubts[which] + unsure.of_items(items[chosen]))
        variances[chosen] = noise[which] * (1 + doubt)
        scores[chosen] = part.predictor.scores(part.rows(users[chosen]), items[chosen], threads)
    reach = NormalDist().inv_cdf((1 + coverage) / 2) * np.sqrt(variances)
    ends = {"low": scores - reach, "high": scores + reach}
    return {name: fitted.scale.ratings(end, fitted.settings.clip) for name, end in ends.items()}


def _noise(
    fitted: Fitted, part: Part, unsure: Uncertainty, users: np.ndarray, user_doubts: np.ndarray
) -> np.ndarray:
    """Each user's noise: their squared training errors, over their degrees of freedom."""
    rated, counts = fitted.ratings.matrix[users], fitted.ratings.user_counts[users]
    predicted = part.predictor.scores(np.repeat(part.rows(users), counts), rated.indices)
    squares = with_values(rated, (fitted.scale.scores(rated.data) - predicted) ** 2).sum(axis=1)
    item_doubts = with_values(rated, unsure.of_items(rated.indices)).sum(axis=1)
    free = np.maximum(counts - _DOUBT_SHARE * (counts * user_doubts + item_doubts), counts / 4)
    return (squares + _NOISE_COUNT * unsure.noise) / (free + _NOISE_COUNT)
