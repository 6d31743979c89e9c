"""Active-user compensation: whose ratings each community's worker trains on."""

import numpy as np

from cdmf.seeds import stream
from cdmf.settings import Settings

_BALANCE = 1.01  # lending stops once no worker is above this share of the mean load


def active_users(counts: np.ndarray, share: float) -> np.ndarray:
    """The given share of users with the most ratings, most first."""
    return np.argsort(-counts, kind="stable")[: round(share * len(counts))]


def assign_workers(
    community: np.ndarray, counts: np.ndarray, settings: Settings
) -> list[np.ndarray]:
    """Each worker's users, in ascending order."""
    if settings.compensation != "none" and not settings.isolated:
        community = _lent(community, counts)
    members = [np.flatnonzero(community == number) for number in range(settings.communities)]
    if settings.compensation == "none" or not settings.isolated:
        return members
    active = active_users(counts, settings.active_share)
    if settings.compensation == "shared":
        return [np.union1d(own, active) for own in members]
    shares = np.cumsum([len(own) for own in members])[:-1] / len(community)
    dealt = stream(settings.seed, "compensation").permutation(active)
    hands = np.split(dealt, np.round(shares * len(active)).astype(int))
    return [np.union1d(own, hand) for own, hand in zip(members, hands, strict=True)]


def _lent(community: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each user's worker, after the most active were lent from full workers to the emptiest."""
    worker = community.copy()
    loads = np.bincount(community, counts).tolist()
    mean = sum(loads) / len(loads)
    order = active_users(counts, 1.0)
    order = order[np.array(loads)[community[order]] > mean]
    emptiest = loads.index(min(loads))
    for user, home, count in zip(
        order.tolist(), community[order].tolist(), counts[order].tolist(), strict=True
    ):
        if loads[home] > mean and loads[emptiest] + count < loads[home]:
            worker[user] = emptiest
            loads[home] -= count
            loads[emptiest] += count
            if max(loads) <= _BALANCE * mean:
                break
            emptiest = loads.index(min(loads))
    return worker
