"""A whole run: score the settings on held-out ratings, then fit them to all."""

import dataclasses
import logging
from collections.abc import Callable, Iterable

import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.evaluation.metrics import rating_metrics, scored_rows
from cdmf.evaluation.splits import Split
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
    evaluation = rating_metrics(pd.concat(scored)) if scored else None
    del scored
    if final is None:
        log.info(f"Training on all {len(ratings):,} ratings, for the saved model.")
        final = timed_fit(ratings)
    return dataclasses.replace(final, evaluation=evaluation)
