"""Errors of predicted ratings, pooled over all test rows."""

from typing import Any

import numpy as np
import pandas as pd

from cdmf.data.biases import fit_biases
from cdmf.data.ratings import with_values
from cdmf.model.fitted import Fitted

# The least count of training ratings in each band; 0 is the users that the model never saw.
_ACTIVITY = np.array([0, 1, 5, 10, 20, 50, 100, 200, 500, 1000])
_HISTOGRAM_BINS = 40


def scored_rows(fitted: Fitted, test: pd.DataFrame, threads: int = 1) -> pd.DataFrame:
    """For each test row: the model's error, that of biases alone, and what the model had seen."""
    ratings, actual = fitted.ratings, test["rating"].to_numpy(np.float64)
    users, items = ratings.users.lookup(test["user"]), ratings.items.lookup(test["item"])
    biases = fit_biases(with_values(ratings.matrix, fitted.standard.scores(ratings.matrix.data)))
    known_user, known_item = fitted.known(users, items)
    return pd.DataFrame(
        {
            "error": fitted.predict(users, items, threads) - actual,
            "baseline": fitted.standard.ratings(biases.users[users] + biases.items[items]) - actual,
            "known_user": known_user,
            "known_item": known_item,
            "user": test["user"].array,
            "activity": ratings.user_counts[users],
        },
        copy=False,
    )


def rating_metrics(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        **_sizes(rows["error"].to_numpy()),
        "n_test": len(rows),
        "n_unknown_user": int((~rows["known_user"]).sum()),
        "n_unknown_item": int((~rows["known_item"]).sum()),
        "baseline": _sizes(rows["baseline"].to_numpy()),
    }


def breakdowns(rows: pd.DataFrame, fitted: Fitted) -> dict[str, Any]:
    """The errors by `fitted`'s communities, by activity and by size. Empty groups are left out."""
    errors, activity = rows["error"].to_numpy(), rows["activity"].to_numpy()
    users = fitted.ratings.users.lookup(rows["user"])
    known = users != fitted.ratings.users.unknown
    by_community = _grouped(errors[known], fitted.partition.community[users[known]])
    highs = np.append(_ACTIVITY[1:] - 1, activity.max())
    by_band = _grouped(errors, np.searchsorted(_ACTIVITY, activity, side="right") - 1)
    reach = float(np.abs(errors).max()) or 1.0
    counts, edges = np.histogram(errors, _HISTOGRAM_BINS, (-reach, reach))
    return {
        "by_community": [{"community": number, **row} for number, row in by_community.items()],
        "by_activity": [
            {"low": int(_ACTIVITY[band]), "high": int(highs[band]), **row}
            for band, row in by_band.items()
        ],
        "error_histogram": {"edges": edges.tolist(), "counts": counts.tolist()},
    }


def _sizes(errors: np.ndarray) -> dict[str, float]:
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.mean(np.abs(errors)))}


def _grouped(errors: np.ndarray, groups: np.ndarray) -> dict[int, dict[str, Any]]:
    counts, squares, sizes = (np.bincount(groups, w) for w in (None, errors**2, np.abs(errors)))
    return {
        group: {
            "n_test": int(counts[group]),
            "rmse": float(np.sqrt(squares[group] / counts[group])),
            "mae": float(sizes[group] / counts[group]),
        }
        for group in np.flatnonzero(counts).tolist()
    }
