"""Dividing ratings into those to learn from and those to score on."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.errors import InputError
from cdmf.evaluation.options import USUAL_HOLDOUT, EvaluationOptions
from cdmf.seeds import stream

log = logging.getLogger(__name__)


class Split(NamedTuple):
    train: Ratings
    test: pd.DataFrame  # user, item, rating


def splits(
    ratings: Ratings, test: pd.DataFrame | None, options: EvaluationOptions, seed: int
) -> Iterator[Split]:
    """`test` is the test file's ratings. No split has a pair on both sides."""
    if test is not None:
        yield Split(_without(ratings, test), test)
        return
    for held_out in _masks(ratings, options, stream(seed, "split")):
        yield Split(ratings.subset(~held_out), ratings.table(held_out))


def _masks(
    ratings: Ratings, options: EvaluationOptions, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    count = len(ratings)
    if options.folds:
        if options.folds > count:
            raise InputError(f"{count} ratings are too few for {options.folds} folds.")
        fold = rng.permutation(np.resize(np.arange(options.folds, dtype=np.int16), count))
        yield from (fold == number for number in range(options.folds))
        return
    share = USUAL_HOLDOUT if options.holdout is None else options.holdout
    if size := int(share * count + 1e-6):
        yield _latest(ratings, size) if options.split == "time" else _drawn(count, size, rng)
    elif share:
        log.warning(f"{count} ratings are too few to hold out {share:g} of them; none is scored.")


def _drawn(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    held_out = np.zeros(count, bool)
    held_out[rng.choice(count, size, replace=False, shuffle=False)] = True
    return held_out


def _latest(ratings: Ratings, size: int) -> np.ndarray:
    """About `size` ratings, all later than any other. Those without a time are trained on."""
    if ratings.timestamps is None:
        raise InputError(
            "--split time needs the ratings' times. Name them with --timestamp-column."
        )
    times = np.where(np.isnan(ratings.timestamps), -np.inf, ratings.timestamps)
    cut = np.partition(times, -size)[-size]
    masks = [mask for mask in (times >= cut, times > cut) if 0 < mask.sum() < len(mask)]
    if not masks:
        raise InputError("--split time cannot divide ratings that all have the same time.")
    return min(masks, key=lambda mask: abs(mask.sum() - size))


def _without(ratings: Ratings, test: pd.DataFrame) -> Ratings:
    found = ratings.positions(
        ratings.users.lookup(test["user"]), ratings.items.lookup(test["item"])
    )
    if (found < 0).all():
        return ratings
    keep = np.ones(len(ratings), bool)
    keep[found[found >= 0]] = False
    if not keep.any():
        raise InputError("Every rating is in the test file too, which leaves none to learn from.")
    log.warning(f"{(~keep).sum():,} pairs are in the test file too; the scored model omits them.")
    return ratings.subset(keep)
