"""Who is in each community, and which worker trained on them."""

import numpy as np
import pandas as pd

from cdmf.communities.similarity import SHRINKAGE
from cdmf.errors import InputError
from cdmf.model.fitted import Fitted
from cdmf.report.opinions import standard_scores


def sizes(fitted: Fitted, sums: pd.DataFrame) -> pd.DataFrame:
    """By community, from `item_sums`. Density is ratings over its users x the items they rated."""
    count = fitted.settings.communities
    users = np.bincount(fitted.partition.community, minlength=count)
    totals = sums.groupby("community").agg(
        ratings=("ratings", "sum"), items=("item", "size"), total=("total", "sum")
    )
    table = totals.reindex(range(count), fill_value=0)
    table.insert(0, "users", users)
    return table.assign(
        density=table["ratings"] / (table["users"] * table["items"]),
        mean_rating=table.pop("total") / table["ratings"],
    )


def loads(fitted: Fitted) -> pd.DataFrame:
    """By worker: what it trained on, and the users whom its community lent and received."""
    community, counts = fitted.partition.community, fitted.ratings.user_counts
    guests = [users[community[users] != number] for number, users in enumerate(fitted.workers)]
    lent = np.unique(np.concatenate(guests))
    columns = {
        "users": [len(users) for users in fitted.workers],
        "ratings": [counts[users].sum() for users in fitted.workers],
        "received_ratings": [counts[users].sum() for users in guests],
        "lent": np.bincount(community[lent], minlength=len(guests)),
        "received": [len(users) for users in guests],
    }
    return pd.DataFrame(columns).rename_axis("worker")


def centrality(fitted: Fitted) -> pd.DataFrame:
    """Every user, by community and the most central first.

    That is the correlation of their taste with their community's, discounted for few ratings.
    """
    partition, counts = fitted.partition, fitted.ratings.user_counts[:-1]
    tastes = partition.tastes(standard_scores(fitted))[:-1]
    closeness = np.einsum("ij,ij->i", tastes, partition.centres[partition.community])
    columns = {
        "community": partition.community,
        "user": fitted.ratings.users.ids,
        "ratings": counts,
        "centrality": closeness * counts / (counts + SHRINKAGE),
    }
    return pd.DataFrame(columns).sort_values(["community", "centrality"], ascending=[True, False])


def tag_factors(fitted: Fitted) -> pd.DataFrame:
    if not fitted.factors_are_tags:
        raise InputError(f"Only qgscd has a factor for each tag; this is {fitted.settings.solver}.")
    community, names = fitted.partition.community, fitted.catalogue.tag_names
    users, factors = np.arange(len(community)), np.empty((len(community), len(names)))
    for part, chosen in fitted.by_part(users):
        factors[chosen] = part.factors.user_factors[part.rows(users[chosen])]
    table = pd.DataFrame(fitted.scale.unit * factors, columns=names).groupby(community).mean()
    return table.T.rename_axis(index="tag", columns="community")
