"""Recommendations as tables, in the users' own ids."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cdmf.errors import InputError
from cdmf.model.derived import Derived
from cdmf.model.fitted import Fitted
from cdmf.model.naming import item_codes, listed, own_ids, titles_of, unmatched
from cdmf.model.questions import FILTERS, RecommendOptions
from cdmf.model.ranking import top_items
from cdmf.options import refuse_unknown
from cdmf.threads import spans

log = logging.getLogger(__name__)

_ROWS_A_PIECE = 1 << 18
_MOST_TAGS_NAMED = 30


def recommendations(
    fitted: Fitted,
    derived: Derived,
    users: pd.Index | None,
    options: RecommendOptions,
    allowed: np.ndarray,
    threads: int,
) -> Iterator[pd.DataFrame]:
    """The lists of these users, or of all, in one or more pieces of bounded size."""
    vocabulary = fitted.ratings.users
    if users is None:
        ids, codes = vocabulary.ids, np.arange(len(vocabulary), dtype=np.int32)
    else:
        codes = vocabulary.lookup(users)
        ids = own_ids(vocabulary, users, codes)
    if strangers := np.count_nonzero(codes == vocabulary.unknown):
        log.info(f"{strangers:,} user(s) are not in the model, and get the popular list.")
    for span in spans(len(codes), max(1, _ROWS_A_PIECE // min(options.n, len(allowed)))):
        lists = top_items(fitted, derived, codes[span], options.n, options.by, allowed, threads)
        rows, places = np.nonzero(lists.items >= 0)
        whose, items = codes[span][rows], lists.items[rows, places]
        scores = lists.scores[rows, places]
        columns = {
            "user": ids.array.take(span.start + rows),
            "rank": places + 1,
            "item": fitted.ratings.items.ids.array.take(items),
            "score": scores if options.by == "blend" else fitted.scale.ratings(scores, clip=False),
            "rating": fitted.predict(whose, items, threads),
            **titles_of(fitted, items),
            "known_user": whose != vocabulary.unknown,
        }
        yield pd.DataFrame(columns, copy=False)


def allowed_items(
    fitted: Fitted,
    items: Any = None,
    exclude_items: Any = None,
    tags: Any = None,
    exclude_tags: Any = None,
    **unknown: Any,
) -> np.ndarray:
    """A mask by item code: among `items`, with one of `tags`, and not excluded."""
    refuse_unknown(unknown, list(FILTERS))
    allowed = np.ones(len(fitted.ratings.items) + 1, bool)
    allowed[-1] = False
    if items is not None:
        allowed &= _among(fitted, items)
    if exclude_items is not None:
        allowed &= ~_among(fitted, exclude_items)
    if tags is not None:
        allowed &= _tagged(fitted, tags)
    if exclude_tags is not None:
        allowed &= ~_tagged(fitted, exclude_tags)
    return allowed


def _among(fitted: Fitted, items: Any) -> np.ndarray:
    vocabulary, asked = fitted.ratings.items, listed(items)
    codes = item_codes(fitted, asked)
    if len(strange := asked[codes == vocabulary.unknown]):
        log.warning(f"{len(strange):,} item(s) are not in the model, {unmatched(fitted, strange)}")
    return np.bincount(codes, minlength=len(vocabulary) + 1) > 0


def _tagged(fitted: Fitted, tags: Any) -> np.ndarray:
    names = fitted.catalogue.tag_names
    folded, wanted = np.array([name.casefold() for name in names], str), np.zeros(len(names))
    for tag in listed(tags):
        matches = folded == str(tag).strip().casefold()
        if not names:
            raise InputError("The model has no tags. Train it with an item file (--items).")
        if not matches.any():
            some = ", ".join(names[:_MOST_TAGS_NAMED]) + ", ..." * (len(names) > _MOST_TAGS_NAMED)
            raise InputError(f"The model has no tag {str(tag)!r}. It has {some}.")
        wanted += matches
    return fitted.catalogue.tags @ wanted > 0
