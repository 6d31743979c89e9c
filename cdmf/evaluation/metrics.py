"""Errors of predicted ratings, pooled over all test rows."""

from typing import Any

import numpy as np
import pandas as pd

from cdmf.data.biases import fit_biases
from cdmf.data.ratings import with_values
from cdmf.model.fitted import Fitted


def scored_rows(fitted: Fitted, test: pd.DataFrame, threads: int = 1) -> pd.DataFrame:
    """For each test row, the model's error, that of biases alone, and which ids were known."""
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
        }
    )


def rating_metrics(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        **_sizes(rows["error"].to_numpy()),
        "n_test": len(rows),
        "n_unknown_user": int((~rows["known_user"]).sum()),
        "n_unknown_item": int((~rows["known_item"]).sum()),
        "baseline": _sizes(rows["baseline"].to_numpy()),
    }


def _sizes(errors: np.ndarray) -> dict[str, float]:
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.mean(np.abs(errors)))}
