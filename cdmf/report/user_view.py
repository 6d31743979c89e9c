"""One user: their community, neighbours, history, and recommendations with reasons."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from cdmf.communities.similarity import Overlaps
from cdmf.model.estimator import CDMF
from cdmf.model.fitted import Fitted
from cdmf.model.naming import titles_of
from cdmf.report.labels import item_names
from cdmf.report.markup import render
from cdmf.report.text import counted, decimals
from cdmf.solvers.factors import Factors

_RATINGS_WEIGHED = 20


@dataclasses.dataclass(frozen=True)
class UserView:
    user: Any
    community: int
    label: str
    neighbours: pd.DataFrame  # user, community, correlation, shared_items
    history: pd.DataFrame  # item[, title], rating, community_mean; the highest rated first
    recommendations: pd.DataFrame  # rank, item[, title], rating, reason
    decimals: int = dataclasses.field(default=2, repr=False)

    def _repr_html_(self) -> str:
        return render("user.html", view=self)


def user_view(
    model: CDMF, user: int, labels: list[str], lifts: pd.DataFrame, network: Overlaps, n: int
) -> UserView:
    """`user` is a code, `lifts` is from `item_lifts`, and `network` holds every user."""
    fitted = model.fitted_
    ratings, community = fitted.ratings, int(fitted.partition.community[user])
    name, places = ratings.users.ids[[user]].tolist()[0], decimals(fitted.standard.unit)
    opinions = lifts[lifts["community"] == community].set_index("item")
    own = ratings.matrix[[user]]
    history = pd.DataFrame(
        {
            "item": ratings.items.ids[own.indices],
            **titles_of(fitted, own.indices),
            "rating": own.data,
            "community_mean": opinions["mean"][own.indices].to_numpy(),
        }
    )
    listed = model.recommend(name, n)
    reasons = [_reason(model, name, item, opinions, places) for item in listed["item"]]
    return UserView(
        name,
        community,
        labels[community],
        _neighbours(fitted, user, network, n),
        history.sort_values(["rating", "community_mean"], ascending=False, ignore_index=True),
        listed.filter(["rank", "item", "title", "rating"]).assign(reason=reasons),
        places,
    )


def _neighbours(fitted: Fitted, user: int, network: Overlaps, n: int) -> pd.DataFrame:
    matrix, correlations = fitted.ratings.matrix, network.similarities(user)
    closest = np.argsort(-correlations, kind="stable")[:n]
    closest, rated = closest[correlations[closest] > 0], matrix[[user]].indices
    columns = {
        "user": fitted.ratings.users.ids[closest],
        "community": fitted.partition.community[closest],
        "correlation": correlations[closest],
        "shared_items": [np.isin(matrix[[other]].indices, rated).sum() for other in closest],
    }
    return pd.DataFrame(columns)


def _reason(model: CDMF, user: Any, item: Any, opinions: pd.DataFrame, places: int) -> str:
    """The well-liked item that counts most for this one, and the community's opinion."""
    fitted, sentences = model.fitted_, []
    items = fitted.ratings.items
    if isinstance(fitted.parts[0].predictor, Factors):
        because = model.explain(user, item, _RATINGS_WEIGHED).because
        liked = because[(because["effect"] > 0) & (because["rating"] > fitted.standard.mean)]
        if len(liked):
            (title,) = item_names(fitted, items.lookup(liked["item"].iloc[:1]))
            sentences.append(f"Gave {liked['rating'].iloc[0]:g} to {title}.")
    if (code := items.lookup([item])[0]) in opinions.index:
        count, mean, others = opinions.loc[code, ["ratings", "mean", "others_mean"]]
        rest = "" if np.isnan(others) else f"; others {others:.{places}f}"
        raters = counted(int(count), "rating")
        sentences.append(f"Their community gives it {mean:.{places}f} ({raters}){rest}.")
    return " ".join(sentences) or "Nobody in their community has rated it yet."
