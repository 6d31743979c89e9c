"""Between what a user asks about and codes, and back to ids with titles."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cdmf.data.vocabulary import Vocabulary, canonical_ids
from cdmf.errors import InputError
from cdmf.model.fitted import Fitted

_MOST_SUGGESTIONS = 5


def listed(ids: Any) -> pd.Index:
    """One id or many."""
    if isinstance(ids, set | frozenset):
        ids = sorted(ids, key=str)
    return pd.Index(ids if pd.api.types.is_list_like(ids) else [ids])


def pair_codes(fitted: Fitted, users: Any, items: Any) -> tuple[np.ndarray, np.ndarray]:
    """Either side may be one id, which pairs with all the others."""
    user_codes = fitted.ratings.users.lookup(listed(users))
    item_codes = fitted.ratings.items.lookup(listed(items))
    if np.isscalar(users):
        user_codes = np.repeat(user_codes, len(item_codes))
    elif np.isscalar(items):
        item_codes = np.repeat(item_codes, len(user_codes))
    if len(user_codes) != len(item_codes):
        raise InputError(f"There are {len(user_codes)} users but {len(item_codes)} items.")
    return user_codes, item_codes


def user_code(fitted: Fitted, user: Any) -> int:
    code = int(fitted.ratings.users.lookup([user])[0])
    if code == fitted.ratings.users.unknown:
        raise InputError(f"The model has no user {str(user)!r}.")
    return code


def item_code(fitted: Fitted, item: Any) -> int:
    """By id, or else by a title or a part of one that only one item has."""
    items, titles = fitted.ratings.items, fitted.catalogue.titles
    code = int(items.lookup([item])[0])
    if code == items.unknown:
        code = int(item_codes_by_title(fitted, pd.Series([item]))[0])
    if code != items.unknown:
        return code
    found = np.empty(0, int)
    if (text := _without_articles(_lowered(pd.Series([item])))[0]) and not text.isdecimal():
        found = np.flatnonzero(titles.str.lower().str.contains(text, regex=False))
    if len(found) == 1:
        return int(found[0])
    found = found[np.argsort(-fitted.ratings.item_counts[found], kind="stable")]
    close = "; ".join(f"{items.ids[code]} is {titles[code]}" for code in found[:_MOST_SUGGESTIONS])
    hint = f" {len(found):,} titles match, so give an id: {close}." if close else ""
    raise InputError(f"The model has no item {str(item)!r}.{hint}")


def item_codes_by_title(fitted: Fitted, titles: pd.Series) -> np.ndarray:
    """The code of the one item with each title, else the unknown code.

    Case never counts. "The Matrix" finds "Matrix, The (1999)", unless it would find another too.
    """
    unknown = fitted.ratings.items.unknown
    own, asked = _lowered(pd.Series(fitted.catalogue.titles)).dropna(), _lowered(titles)
    # A number is an id that the model lacks, even if some film is called 1408.
    asked, codes = asked.mask(asked.str.isdecimal()), np.full(len(asked), unknown)
    for own_form, asked_form in _forms(own, asked):
        single, is_open = own_form.drop_duplicates(keep=False), codes == unknown
        found = pd.Index(single).get_indexer(asked_form[is_open])
        codes[is_open] = np.append(single.index, unknown)[found]
        if not (asked.notna() & (codes == unknown)).any():
            break
    return codes


def _forms(own: pd.Series, asked: pd.Series) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Ever looser spellings. A year that was asked for stays, so that it never finds a remake."""
    yield own, asked
    own, asked = _without_articles(own), _without_articles(asked)
    yield own, asked
    yield own.str.replace(r"( \([^()]*\))* \([0-9]{4}\)$", "", regex=True), asked


def _lowered(titles: pd.Series) -> pd.Series:
    return titles.astype("str").str.strip().str.lower()


def _without_articles(titles: pd.Series) -> pd.Series:
    return titles.str.replace(r"^(?:the|an?) |, (?:the|an?)( \(|$)", r"\1", regex=True)


def own_ids(vocabulary: Vocabulary, asked: pd.Index, codes: np.ndarray) -> pd.Index:
    """The ids asked for, in the model's own type: "196" comes back as 196 if that is its id."""
    if (codes != vocabulary.unknown).all():
        return vocabulary.ids.take(codes)
    return canonical_ids(asked) if vocabulary.ids.dtype.kind == "i" else asked


def titles_of(fitted: Fitted, items: np.ndarray) -> dict[str, Any]:
    """A `title` column, if the model has titles."""
    return {"title": fitted.catalogue.titles.array.take(items)} if fitted.has_titles else {}
