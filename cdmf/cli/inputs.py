"""Reading what a command trains on."""

import logging
from typing import NamedTuple

import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.items import companion_items, read_items
from cdmf.data.reading.ratings import rating_table, read_ratings
from cdmf.data.sample import sample

log = logging.getLogger(__name__)

_FOR_ITEMS = ("encoding", "title_column", "tags_column")


class Inputs(NamedTuple):
    source: str | None  # None for the built-in sample
    ratings: Ratings
    items: pd.DataFrame | None
    test: pd.DataFrame | None


def read_inputs(
    data: str | None, items: str | None, test: str | None, options: ReadOptions, threads: int
) -> Inputs:
    details = None
    if data is None:
        log.warning("No DATA was given, so this is the built-in sample. It is synthetic.")
        table, details, _ = sample()
        ratings = Ratings.from_table(table)
    else:
        ratings = Ratings.from_table(rating_table(str(data), options), threads)
        items = items or companion_items(str(data))
    if items is not None:
        details = read_items(items, **{name: getattr(options, name) for name in _FOR_ITEMS})
    held_out = None if test is None else read_ratings(test, **options.given())
    return Inputs(data, ratings, details, held_out)
