"""Folded-in users. They live in a small model of their own, which shares the items of the large
one, so that folding in takes no longer for a million users than for a hundred."""

import dataclasses
import logging
from functools import cached_property

import numpy as np
import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.data.vocabulary import Vocabulary
from cdmf.errors import InputError
from cdmf.model.derived import Derived
from cdmf.model.fitted import Fitted, Part
from cdmf.model.naming import item_codes, unmatched
from cdmf.model.updating import refuse_other_scale, with_users

log = logging.getLogger(__name__)


class Guests:
    def __init__(self, host: Fitted, derived: Derived, table: pd.DataFrame, threads: int) -> None:
        """`table` is the result of `usable_ratings`."""
        self.host, self.derived, self.table, self.threads = host, derived, table, threads
        codes = np.unique(host.ratings.users.lookup(table["user"]))
        known = codes[codes != host.ratings.users.unknown]
        if len(known):
            log.info(f"{len(known):,} user(s) are in the model already; their ratings count too.")
        self.alone = with_users(_only(host, known), table, derived, threads)

    @cached_property
    def everyone(self) -> Fitted:
        return with_users(self.host, self.table, self.derived, self.threads)

    def model_of(self, users: pd.Index | None) -> Fitted:
        """The cheapest model that is right about these users."""
        if users is None:
            return self.everyone
        vocabulary = self.alone.ratings.users
        is_guest = vocabulary.lookup(users) != vocabulary.unknown
        return self.alone if is_guest.all() else self.everyone if is_guest.any() else self.host


def usable_ratings(fitted: Fitted, table: pd.DataFrame) -> pd.DataFrame:
    """The ratings of items that the model knows, by id or by title."""
    fitted.require_factors("Folding in")
    items, asked = fitted.ratings.items, pd.Index(table["item"])
    codes = item_codes(fitted, asked)
    if not (is_known := codes != items.unknown).all():
        examples = unmatched(fitted, asked[~is_known])
        if not is_known.any():
            raise InputError(f"The model has none of the rated items, {examples}")
        count = np.sum(~is_known)
        log.warning(f"Ignored {count:,} rating(s) of items that are not in the model, {examples}")
        table = table[is_known]
    table = table.assign(item=items.ids[codes[is_known]])
    refuse_other_scale(table["rating"].to_numpy(), fitted.scale)
    return table


def _only(fitted: Fitted, users: np.ndarray) -> Fitted:
    """The model of these users alone. Its tree still speaks of the old codes."""
    old = fitted.ratings
    rows = np.append(users, old.users.unknown)
    times = old.timestamps
    if times is not None:
        starts = old.matrix.indptr
        times = np.concatenate([times[starts[row] : starts[row + 1]] for row in rows])
    community = fitted.partition.community[users]
    workers = [np.flatnonzero(community == number) for number in range(len(fitted.workers))]
    if len(fitted.parts) == 1 and fitted.parts[0].users is None:
        parts = [_of_rows(fitted.parts[0], rows, None)]
    else:
        parts = [
            _of_rows(part, part.rows(rows[np.append(own, -1)]), own)
            for part, own in zip(fitted.parts, workers, strict=True)
        ]
    return dataclasses.replace(
        fitted,
        ratings=Ratings(Vocabulary(old.users.ids[users]), old.items, old.matrix[rows], times),
        footprint=dataclasses.replace(fitted.footprint, users=fitted.footprint.users[rows]),
        partition=dataclasses.replace(fitted.partition, community=community),
        workers=workers,
        parts=parts,
    )


def _of_rows(part: Part, rows: np.ndarray, users: np.ndarray | None) -> Part:
    by_user = {n: getattr(part.factors, n) for n in ("user_factors", "user_biases", "blank_users")}
    chosen = {name: array[rows] for name, array in by_user.items() if array is not None}
    return Part(dataclasses.replace(part.factors, **chosen), users, part.rated_items)
