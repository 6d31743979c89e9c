"""A whole run: score the settings on held-out ratings, then fit them to all."""

import dataclasses
import logging
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.data.reading.ratings import read_ratings
from cdmf.evaluation.metrics import breakdowns, rating_metrics, scored_rows
from cdmf.evaluation.splits import Split
from cdmf.model.estimator import CDMF
from cdmf.model.fitted import Fitted
from cdmf.progress import Stopwatch

log = logging.getLogger(__name__)


def evaluate_and_fit(
    ratings: Ratings,
    splits: Iterable[Split],
    fit: Callable[[Ratings], Fitted],
    threads: int,
    timed: Stopwatch,
) -> Fitted:
    """The model of all `ratings`, with what the splits measured as its `evaluation`."""

    def timed_fit(train: Ratings) -> Fitted:
        fitted = fit(train)
        timed.add(fitted.seconds)
        return fitted

    scored, final = [], None
    for train, test in splits:
        log.info(f"Training on {len(train):,} ratings, to score on {len(test):,}.")
        fitted = timed_fit(train)
        with timed("scoring"):
            scored.append(scored_rows(fitted, test, threads))
        final = fitted if train is ratings else None
        del train, fitted  # before the next ones are made
    if final is None:
        log.info(f"Training on all {len(ratings):,} ratings, for the saved model.")
        final = timed_fit(ratings)
    if not scored:
        return final
    with timed("scoring"):
        rows = pd.concat(scored)
        return dataclasses.replace(final, evaluation=rating_metrics(rows) | breakdowns(rows, final))


def evaluate(model: CDMF, test: Any) -> dict[str, Any]:
    """Score a fitted model on ratings that it did not learn from: a DataFrame, matrix or file."""
    rows = scored_rows(model.fitted_, read_ratings(test), model.threads_)
    return rating_metrics(rows) | breakdowns(rows, model.fitted_)
