"""A whole run: score the settings on held-out ratings, then fit them to all."""

import dataclasses
import logging
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.data.reading.ratings import read_ratings
from cdmf.evaluation.lists import list_metrics, pooled
from cdmf.evaluation.metrics import breakdowns, rating_metrics, scored_rows
from cdmf.evaluation.options import ListScoring
from cdmf.evaluation.splits import Split
from cdmf.model.derived import Derived
from cdmf.model.estimator import CDMF, as_model
from cdmf.model.fitted import Fitted
from cdmf.progress import Stopwatch

log = logging.getLogger(__name__)


def evaluate_and_fit(
    ratings: Ratings,
    splits: Iterable[Split],
    fit: Callable[[Ratings], Fitted],
    threads: int,
    timed: Stopwatch,
    lists: ListScoring | None = None,
) -> Fitted:
    """The model of all `ratings`, with what the splits measured as its `evaluation`."""

    def timed_fit(train: Ratings) -> Fitted:
        fitted = fit(train)
        timed.add(fitted.seconds)
        return fitted

    scored, ranked, final = [], [], None
    for train, test in splits:
        log.info(f"Training on {len(train):,} ratings, to score on {len(test):,}.")
        fitted = timed_fit(train)
        with timed("scoring"):
            scored.append(scored_rows(fitted, test, threads))
            if lists and lists.top:
                ranked.append(list_metrics(fitted, Derived(fitted), test, lists, threads))
        final = fitted if train is ratings else None
        del train, fitted  # before the next ones are made
    if final is None:
        log.info(f"Training on all {len(ratings):,} ratings, for the saved model.")
        final = timed_fit(ratings)
    if not scored:
        return final
    with timed("scoring"):
        evaluation = _evaluation(pd.concat(scored), ranked, final)
    return dataclasses.replace(final, evaluation=evaluation)


def evaluate(
    model: CDMF | str | os.PathLike[str],
    test: Any,
    top: int | None = None,
    relevant: float | None = None,
) -> dict[str, Any]:
    """Score a model, or its folder, on ratings that it has not seen: a table, matrix or file.

    With `top`, lists of that length are scored too; a test rating of `relevant` or more is a hit.
    """
    model = as_model(model)
    fitted, threads, lists = model.fitted_, model.threads_, ListScoring(top, relevant)
    table = read_ratings(test)
    ratings = fitted.ratings
    codes = ratings.users.lookup(table["user"]), ratings.items.lookup(table["item"])
    if learned := np.count_nonzero(ratings.positions(*codes) >= 0):
        log.warning(f"The model learned from {learned:,} of these pairs, which flatters its error.")
    ranked = [list_metrics(fitted, model.derived_, table, lists, threads)] if top else []
    return _evaluation(scored_rows(fitted, table, threads), ranked, fitted)


def _evaluation(rows: pd.DataFrame, ranked: list[dict[str, Any]], saved: Fitted) -> dict[str, Any]:
    ranking = {"ranking": pooled(ranked)} if ranked else {}
    return rating_metrics(rows) | ranking | breakdowns(rows, saved)
