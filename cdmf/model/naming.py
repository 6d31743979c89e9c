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
    if len(shape := getattr(ids, "shape", ())) > 1:
        raise InputError(f"Expected one id or one column of ids, not a table of shape {shape}.")
    if not _is_one(ids):
        return pd.Index(ids)
    return pd.Index([ids.item() if isinstance(ids, np.ndarray) else ids])


def _is_one(ids: Any) -> bool:
    return not pd.api.types.is_list_like(ids)


def paired(users: Any, items: Any) -> tuple[pd.Index, pd.Index]:
    """Either side may be one id, which pairs with all the others."""
    user_ids, item_ids = listed(users), listed(items)
    if _is_one(users):
        user_ids = user_ids.repeat(len(item_ids))
    elif _is_one(items):
        item_ids = item_ids.repeat(len(user_ids))
    elif isinstance(users, set | frozenset) or isinstance(items, set | frozenset):
        raise InputError("A set has no order, so it cannot be paired with other ids. Give a list.")
    if len(user_ids) != len(item_ids):
        raise InputError(f"There are {len(user_ids)} users but {len(item_ids)} items.")
    return user_ids, item_ids


def pair_codes(fitted: Fitted, users: pd.Index, items: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    return fitted.ratings.users.lookup(users), fitted.ratings.items.lookup(items)


def user_code(fitted: Fitted, user: Any) -> int:
    code = int(fitted.ratings.users.lookup([user])[0])
    if code == fitted.ratings.users.unknown:
        raise InputError(f"The model has no user {str(user)!r}.")
    return code


def item_code(fitted: Fitted, item: Any) -> int:
    """By id, or else by a title or a part of one that only one item has."""
    items, titles = fitted.ratings.items, fitted.catalogue.titles
    code = int(item_codes(fitted, pd.Index([item]))[0])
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


def item_codes(fitted: Fitted, asked: pd.Index) -> np.ndarray:
    """By id, or else by title. Among titles, 300 is the film of that name and not the id."""
    items = fitted.ratings.items
    codes = items.lookup(asked)
    is_open = codes == items.unknown
    if is_open.any() and fitted.has_titles and asked.dtype.kind != "i":
        codes[is_open] = item_codes_by_title(fitted, pd.Series(asked[is_open]))
        if np.sum(codes[is_open] != items.unknown) > np.sum(~is_open):
            titled = item_codes_by_title(fitted, pd.Series(asked), numbers=True)
            return np.where(titled == items.unknown, codes, titled).astype(codes.dtype)
    return codes


def unmatched(fitted: Fitted, asked: pd.Index) -> str:
    """Says of these items why `item_codes` found none."""
    some = ", ".join(repr(str(item)) for item in asked.unique()[:_MOST_SUGGESTIONS])
    if fitted.has_titles and asked.dtype.kind != "i":
        return f"such as {some}. If several items share a title, add the year or give the id."
    return f"such as {some}."


def item_codes_by_title(fitted: Fitted, titles: pd.Series, numbers: bool = False) -> np.ndarray:
    """The code of the one item with each title, else the unknown code.

    Case never counts. "The Matrix" finds "Matrix, The (1999)", unless it would find another too.
    """
    unknown = fitted.ratings.items.unknown
    own, asked = _lowered(pd.Series(fitted.catalogue.titles)).dropna(), _lowered(titles)
    if not numbers:  # then one is an id that the model lacks, even if some film is called 1408
        asked = asked.mask(asked.str.isdecimal())
    codes = np.full(len(asked), unknown)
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
