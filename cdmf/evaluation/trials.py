"""Trials: settings fitted and scored on shared splits, side by side where the engine can."""

import dataclasses
import itertools
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.errors import DivergedError, InputError
from cdmf.evaluation.liking import liking_metrics, usual_liked
from cdmf.evaluation.metrics import rating_metrics, scored_rows
from cdmf.evaluation.splits import Split
from cdmf.model.fitted import Fitted
from cdmf.model.pipeline import fit
from cdmf.seeds import stream
from cdmf.settings import Settings
from cdmf.training.engines.base import Engine
from cdmf.training.engines.local import LocalEngine

log = logging.getLogger(__name__)

Detail = Callable[[Fitted, pd.DataFrame], Any]  # of a model and its `scored_rows`; picklable

_SPLITS_AT_ONCE = 5
_WARM_UP_USERS = 30
_warmed: set[tuple[Any, ...]] = set()


class Outcome(NamedTuple):
    trial: int
    fold: int
    metrics: dict[str, float]  # empty if training diverged
    detail: Any = None


def sampled_users(ratings: Ratings, count: int | None, seed: int) -> Ratings:
    """All the ratings of `count` users, chosen at random."""
    users = len(ratings.users)
    if count is None or count >= users:
        return ratings
    chosen = stream(seed, "sampled users").permutation(users) < count
    return ratings.subset(chosen[ratings.user_codes()])


def run_trials(
    trials: Sequence[Settings],
    splits: Iterable[Split],
    items: pd.DataFrame | None,
    engine: Engine,
    liked: float | None = None,
    detail: Detail | None = None,
) -> list[Outcome]:
    """An outcome for each split and, within that, each trial."""
    outcomes: list[Outcome] = []
    numbered = enumerate(splits)
    while some := dict(itertools.islice(numbered, _SPLITS_AT_ONCE)):
        run = partial(_run, trials, some, items, liked, detail)
        outcomes += engine.map(run, itertools.product(some, range(len(trials))))
    if not outcomes:
        raise InputError("No ratings are held out, so there is nothing to compare on.")
    return outcomes


def _run(
    trials: Sequence[Settings],
    splits: dict[int, Split],
    items: pd.DataFrame | None,
    liked: float | None,
    detail: Detail | None,
    task: tuple[int, int],
    threads: int,
) -> Outcome:
    fold, trial = task
    (train, test), settings = splits[fold], trials[trial]
    log.info(f"Fold {fold + 1}, trial {trial + 1} of {len(trials)}.")
    _warm_up(train, test, items, settings)
    began = time.perf_counter()
    try:
        fitted = fit(train, items, settings, LocalEngine(threads))
    except DivergedError:
        return Outcome(trial, fold, {})
    rows = scored_rows(fitted, test, threads)
    seconds = time.perf_counter() - began
    actual, errors = test["rating"].to_numpy(np.float64), rating_metrics(rows)
    liked = usual_liked(fitted.scale) if liked is None else liked
    metrics = {
        "rmse": errors["rmse"],
        "mae": errors["mae"],
        **liking_metrics(test["user"], actual, actual + rows["error"].to_numpy(), liked),
        "train_rmse": float(fitted.history[-1]),
        "seconds": seconds,
    }
    return Outcome(trial, fold, metrics, detail(fitted, rows) if detail else None)


def _warm_up(
    train: Ratings, test: pd.DataFrame, items: pd.DataFrame | None, settings: Settings
) -> None:
    """Load or compile a solver's kernels on a few users, to keep that out of the trial's time."""
    full = settings.with_preset()
    kernels = full.solver, full.rank, full.prior, full.plain, full.network
    if kernels not in _warmed:
        _warmed.add(kernels)
        few = sampled_users(train, _WARM_UP_USERS, 0)
        brief = dataclasses.replace(settings, epochs=1, communities=1)
        with suppress(InputError):  # the trial itself says what is wrong
            scored_rows(fit(few, items, brief, LocalEngine(1)), test[:1])
