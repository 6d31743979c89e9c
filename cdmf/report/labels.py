"""Short names for communities, from what they like more than the others do."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cdmf.model.fitted import Fitted
from cdmf.report.opinions import extremes
from cdmf.report.text import shortened

SHOWN_TAGS = 3  # on each side; a label names only tags that are shown beside it
_CLEAR = 0.05  # the least lift that a label names, in standard deviations of the ratings
_RUNNER_UP = 0.5  # a second tag needs this share of the first one's weight
_AVERSION = 1.5  # and a disliked one this multiple
_TAG_LENGTH, _TITLE_LENGTH = 18, 32


class _Draft(NamedTuple):
    likes: str
    dislikes: str = ""
    is_averse: bool = False  # whether the dislike is much the stronger


def item_names(fitted: Fitted, items: np.ndarray) -> list[str]:
    """Each item's title, or else its id."""
    titles, ids = fitted.catalogue.titles[items], fitted.ratings.items.ids[items]
    return [f"item {i}" if pd.isna(title) else title for title, i in zip(titles, ids, strict=True)]


def community_labels(
    fitted: Fitted, items: pd.DataFrame, tags: pd.DataFrame, tastes: np.ndarray
) -> list[str]:
    """From `item_lifts`, `tag_lifts` and `distinct_tastes`."""
    if len(tastes) == 1:
        return ["Everyone"]
    clear = _CLEAR * fitted.standard.unit
    items, tags = (lifts[lifts["lift"].abs() >= clear] for lifts in (items, tags))
    found = _from_items(fitted, items) | _from_tags(extremes(tags, SHOWN_TAGS))
    drafts = [found.get(number, _Draft("No clear taste")) for number in range(len(tastes))]
    # What they dislike tells apart communities whose likes hide a difference.
    is_shared = (
        pd.Series(tastes).groupby([draft.likes for draft in drafts]).transform("nunique") > 1
    )
    return [
        f"{likes}, not {dislikes}" if dislikes and (is_averse or shared) else likes
        for (likes, dislikes, is_averse), shared in zip(drafts, is_shared, strict=True)
    ]


def _from_tags(tags: pd.DataFrame) -> dict[int, _Draft]:
    drafts = {}
    for number, own in tags.groupby("community"):
        # Rare tags have the largest lifts, but say little about most of what members rate.
        weights = (own["lift"] * own["ratings"] ** 0.25).set_axis(own["tag"])
        best, worst = weights.max(), weights.min()
        if best > 0:
            liked = weights[weights >= _RUNNER_UP * best].nlargest(2).index
            drafts[number] = _Draft(
                " & ".join(shortened(tag, _TAG_LENGTH) for tag in sorted(liked)),
                shortened(weights.idxmin(), _TAG_LENGTH) if worst < 0 else "",
                -worst > _AVERSION * best,
            )
    return drafts


def _from_items(fitted: Fitted, items: pd.DataFrame) -> dict[int, _Draft]:
    drafts = {}
    for number, own in extremes(items, 1).groupby("community"):
        if own["lift"].max() > 0:
            names = item_names(fitted, own["item"].to_numpy())
            liked, *disliked = (shortened(name, _TITLE_LENGTH) for name in names)
            drafts[number] = _Draft(f"Fans of {liked}", "".join(disliked))
    return drafts
