"""Short names for communities, from what they like more than the others do."""

import numpy as np
import pandas as pd

from cdmf.model.fitted import Fitted
from cdmf.report.opinions import extremes
from cdmf.report.text import shortened

_CLEAR = 0.08  # the least lift that a label names, in standard deviations of the ratings
_RUNNER_UP = 0.5  # a second tag needs this share of the first one's lift


def item_names(fitted: Fitted, items: np.ndarray) -> list[str]:
    """Each item's title, or else its id."""
    titles, ids = fitted.catalogue.titles[items], fitted.ratings.items.ids[items]
    return [f"item {i}" if pd.isna(title) else title for title, i in zip(titles, ids, strict=True)]


def community_labels(fitted: Fitted, items: pd.DataFrame, tags: pd.DataFrame) -> list[str]:
    """From `item_lifts` and `tag_lifts`. Communities of one taste get one label."""
    count, clear = fitted.settings.communities, _CLEAR * fitted.standard.unit
    if count == 1:
        return ["Everyone"]
    by_tags, by_item = _from_tags(tags, clear), _from_items(fitted, items, clear)
    return [by_tags.get(k) or by_item.get(k, "No clear taste") for k in range(count)]


def _from_tags(tags: pd.DataFrame, clear: float) -> dict[int, str]:
    """Up to two liked tags, and a disliked one if that is the strongest opinion of all."""
    labels = {}
    for number, own in extremes(tags[tags["lift"].abs() >= clear], 2).groupby("community"):
        lifts = own.set_index(own["tag"].map(lambda tag: shortened(tag, 22)))["lift"]
        if lifts.max() > 0:
            liked = " & ".join(sorted(lifts.index[lifts >= _RUNNER_UP * lifts.max()]))
            labels[number] = liked + f", not {lifts.idxmin()}" * bool(-lifts.min() > lifts.max())
    return labels


def _from_items(fitted: Fitted, items: pd.DataFrame, clear: float) -> dict[int, str]:
    """The favourite item; one that several like goes to the keenest."""
    liked = items[items["lift"] >= clear].sort_values("lift", ascending=False, kind="stable")
    favourites = liked.drop_duplicates("item").drop_duplicates("community")
    names = item_names(fitted, favourites["item"].to_numpy())
    pairs = zip(favourites["community"], names, strict=True)
    return {number: f"Fans of {shortened(name, 36)}" for number, name in pairs}
