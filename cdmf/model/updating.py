"""A model that has also learned some new ratings, without a refit. The old one is not changed."""

import dataclasses
import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdmf.data.ratings import column_counts, with_values
from cdmf.data.scale import Scale
from cdmf.errors import InputError
from cdmf.model.blas import serial_blas
from cdmf.model.derived import Derived
from cdmf.model.fitted import Fitted
from cdmf.model.merging import Merged, by_item, merged_catalogue, merged_ratings
from cdmf.model.naming import item_codes_by_title
from cdmf.model.relearning import Change, grown, relearned

log = logging.getLogger(__name__)

_GROWTH = 2.0  # a row is solved afresh each time that its count of ratings grows by this factor
_FAR_OUTSIDE = 0.2  # of the ratings' range
_MOST_OUTSIDE = 0.1  # of the new ratings
_WORTH_THREADS = 20_000  # ratings; fewer take less time than starting a thread


class Growth(NamedTuple):
    fitted: Fitted  # with everything but its parts brought up to date
    change: Change


def updated(
    fitted: Fitted,
    table: pd.DataFrame,
    details: pd.DataFrame | None,
    derived: Derived,
    threads: int,
) -> Fitted:
    """Users and items both move."""
    fitted.require_factors("Updating")
    refuse_other_scale(table["rating"].to_numpy(), fitted.scale)
    _refuse_titles(fitted, table["item"], details)
    items = fitted.ratings.items.extended(table["item"])
    items = items if details is None else items.extended(details["item"])
    merged = merged_ratings(fitted.ratings, table, items, threads)
    with serial_blas():
        growth = _with_items(_with_users(_with_blank_items(fitted, merged), merged), merged)
        low, high = float(table["rating"].min()), float(table["rating"].max())
        model = dataclasses.replace(
            growth.fitted,
            catalogue=merged_catalogue(fitted.catalogue, details, items, fitted.factors_are_tags),
            scale=_widened(fitted.scale, low, high),
            standard=_widened(fitted.standard, low, high),
            evaluation=None,
        )
        model = _relearned(model, growth.change, derived, threads)
    if fitted.evaluation is not None:
        log.info("The saved scores measured the earlier model, so they are dropped.")
    return model


def with_users(fitted: Fitted, table: pd.DataFrame, derived: Derived, threads: int) -> Fitted:
    """Only the table's users move. Its items must all be known."""
    threads = threads if len(table) + len(fitted.ratings) > _WORTH_THREADS else 1
    merged = merged_ratings(fitted.ratings, table, fitted.ratings.items, threads)
    with serial_blas():
        return _relearned(*_with_users(fitted, merged), derived, threads)


def refuse_other_scale(ratings: np.ndarray, scale: Scale) -> None:
    margin = _FAR_OUTSIDE * (scale.high - scale.low)
    outside = (ratings < scale.low - margin) | (ratings > scale.high + margin)
    if margin and outside.mean() > _MOST_OUTSIDE:
        raise InputError(
            f"These ratings run from {ratings.min():g} to {ratings.max():g}, but the model's run "
            f"from {scale.low:g} to {scale.high:g}. Convert them to its scale, or train afresh."
        )
    if len(strays := ratings[(ratings < scale.low) | (ratings > scale.high)]):
        log.warning(
            f"{len(strays):,} rating(s), such as {strays[0]:g}, lie outside the model's "
            f"{scale.low:g} to {scale.high:g}. They count as ratings; --missing would skip them."
        )


def _refuse_titles(fitted: Fitted, asked: pd.Series, details: pd.DataFrame | None) -> None:
    """Fold-in takes titles. Here each would become a new item for good, beside the one meant."""
    if asked.dtype.kind == "i" or not fitted.has_titles:
        return
    items = fitted.ratings.items
    meant = items if details is None else items.extended(details["item"])
    new = asked[meant.lookup(asked) == meant.unknown].drop_duplicates()
    if new.empty:
        return
    codes = item_codes_by_title(fitted, new)
    if len(found := np.flatnonzero(codes != items.unknown)):
        raise InputError(
            f"{str(new.iloc[found[0]])!r} is the title of item {items.ids[codes[found[0]]]}, and "
            "an update needs ids. If it is the id of a new item, list it in the --items file."
        )


def _relearned(fitted: Fitted, change: Change, derived: Derived, threads: int) -> Fitted:
    parts = [relearned(fitted, n, change, derived, threads) for n in range(len(fitted.parts))]
    if not all(part.predictor.is_finite() for part in parts):
        raise InputError("These ratings are too far from the model's own. Train afresh.")
    return dataclasses.replace(fitted, parts=parts)


def _with_blank_items(fitted: Fitted, merged: Merged) -> Fitted:
    """New items say nothing of a user's footprint or community until the next fit."""
    size, footprint, partition = merged.added.shape[1], fitted.footprint, fitted.partition
    return dataclasses.replace(
        fitted,
        footprint=dataclasses.replace(
            footprint,
            basis=grown(footprint.basis, size),
            item_weights=grown(footprint.item_weights, size),
        ),
        partition=dataclasses.replace(
            partition,
            basis=grown(partition.basis, size),
            item_biases=grown(partition.item_biases, size),
        ),
    )


def _with_users(fitted: Fitted, merged: Merged) -> Growth:
    """Users who are solved afresh get new footprints, and new users a community and a worker."""
    old, ratings = fitted.ratings, merged.ratings
    is_fresh = _is_fresh(ratings.user_counts, np.diff(merged.added.indptr), merged.revised_users)
    fresh = np.flatnonzero(is_fresh)
    rated = ratings.matrix[fresh]
    footprints = grown(fitted.footprint.users, len(is_fresh), copy=True)
    footprints[fresh] = fitted.footprint.of_users(rated)
    scores = with_values(rated, fitted.standard.scores(rated.data))
    placed = fitted.partition.place(scores)[fresh >= len(old.users)]
    workers = [
        np.append(users, len(old.users) + np.flatnonzero(placed == number))
        for number, users in enumerate(fitted.workers)
    ]
    community = np.append(fitted.partition.community, placed)
    model = dataclasses.replace(
        fitted,
        ratings=ratings,
        footprint=dataclasses.replace(fitted.footprint, users=footprints),
        partition=dataclasses.replace(fitted.partition, community=community),
        workers=workers,
    )
    return Growth(model, Change(merged.added, is_fresh, None, old))


def _with_items(growth: Growth, merged: Merged) -> Growth:
    """Items that are solved afresh get new footprints."""
    fitted, ratings, footprint = growth.fitted, merged.ratings, growth.fitted.footprint
    is_fresh = _is_fresh(ratings.item_counts, column_counts(merged.added), merged.revised_items)
    is_fresh[len(growth.change.old.items) : -1] = True
    raters = by_item(ratings.matrix, np.flatnonzero(is_fresh), ratings.item_counts)
    anew = grown(footprint.items, len(is_fresh), copy=True)
    anew[is_fresh] = footprint.of_items(raters, ratings.user_counts)
    return Growth(
        dataclasses.replace(fitted, footprint=dataclasses.replace(footprint, items=anew)),
        growth.change._replace(fresh_items=is_fresh),
    )


def _is_fresh(counts: np.ndarray, added: np.ndarray, revised: np.ndarray) -> np.ndarray:
    """Solving a row afresh now and then keeps many small steps from drifting."""
    before, after = (np.floor(np.log(n + 0.5) / np.log(_GROWTH)) for n in (counts - added, counts))
    is_fresh = after > before
    is_fresh[revised] = True
    return is_fresh


def _widened(scale: Scale, low: float, high: float) -> Scale:
    return dataclasses.replace(scale, low=min(scale.low, low), high=max(scale.high, high))
