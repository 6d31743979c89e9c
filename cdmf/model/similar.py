"""Nearest items and users, by the cosine of their factors."""

from typing import Any

import numpy as np
import pandas as pd

from cdmf.communities.taste import unit_rows
from cdmf.errors import InputError
from cdmf.model.fitted import Fitted
from cdmf.model.naming import item_code, titles_of, user_code


def similar_items(fitted: Fitted, item: Any, n: int) -> pd.DataFrame:
    """Isolated communities' factors are not comparable, so each gives a list of its own."""
    _require_tastes(fitted)
    code, tables = item_code(fitted, item), []
    is_tagged = fitted.catalogue.tags[[code]].nnz > 0
    for number, part in enumerate(fitted.parts):
        factors, blank = part.factors.item_factors, part.factors.blank_items
        if not (part.rated_items[code] or is_tagged) or (blank is not None and blank[code]):
            continue
        codes, cosines = _nearest(factors, code, part.rated_items, n)
        columns = {"item": fitted.ratings.items.ids[codes], "similarity": cosines}
        table = _ranked(columns | titles_of(fitted, codes))
        tables.append(table.assign(community=number) if len(fitted.parts) > 1 else table)
    if not tables:
        raise InputError(f"The model has learned nothing of item {str(item)!r} to compare.")
    return pd.concat(tables, ignore_index=True)


def similar_users(fitted: Fitted, user: Any, n: int) -> pd.DataFrame:
    """In an isolated model, only the user's own community is searched."""
    _require_tastes(fitted)
    code, community = user_code(fitted, user), fitted.partition.community
    part = fitted.parts[fitted.part_number(code)]
    members = fitted.members(part)
    is_peer = (community[members] == community[code]) | (len(fitted.parts) == 1)
    row = int(members.searchsorted(code))
    rows, cosines = _nearest(part.factors.user_factors[:-1], row, is_peer, n)
    ids = fitted.ratings.users.ids[members[rows]]
    return _ranked({"user": ids, "similarity": cosines, "community": community[members[rows]]})


def _require_tastes(fitted: Fitted) -> None:
    fitted.require_factors("Finding similar items and users")
    if not any(part.factors.item_factors.any() for part in fitted.parts):
        raise InputError(
            f"Finding similar items and users needs factors, and this {fitted.settings.solver} "
            "model has only biases."
        )


def _nearest(
    factors: np.ndarray, row: int, candidates: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    # Without biases, every row has a large part in common, which would hide their differences.
    directions = unit_rows(factors - factors.mean(0, where=candidates[:, None]))
    cosines = np.clip(directions @ directions[row], -1, 1)
    others = np.flatnonzero(candidates)
    others = others[others != row]
    best = others[np.argsort(-cosines[others], kind="stable")[:n]]
    return best, cosines[best].astype(np.float64)


def _ranked(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({"rank": 1 + np.arange(len(columns["similarity"]))} | columns)
