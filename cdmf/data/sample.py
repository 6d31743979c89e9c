"""A built-in synthetic data set, whose users belong to planted taste groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd

TASTES = (
    ("Action", "Sci-Fi"),
    ("Romance", "Musical"),
    ("Horror", "Thriller"),
    ("Documentary", "History"),
)
_NEUTRAL_GENRES = ("Comedy", "Drama")


class Sample(NamedTuple):
    ratings: pd.DataFrame  # user, item, rating
    items: pd.DataFrame  # item, title, tags
    groups: pd.DataFrame  # user, taste: the two genres that the user was made to love


def sample(users: int = 1200, items: int = 600, seed: int = 0) -> Sample:
    """Generated ratings from 1 to 5. Each group loves two genres and dislikes the next group's."""
    rng = np.random.default_rng(seed)
    genres = np.array([*np.ravel(TASTES), *_NEUTRAL_GENRES])
    has_genre = rng.random((items, len(genres))) < 0.07
    has_genre[np.arange(items), rng.integers(len(genres), size=items)] = True

    loves = np.repeat(np.eye(len(TASTES)), 2, axis=1)
    liking = np.pad(loves - 0.6 * np.roll(loves, 2, axis=1), ((0, 0), (0, len(_NEUTRAL_GENRES))))
    group = rng.integers(len(TASTES), size=users)
    personal = liking[group] + rng.normal(0, 0.15, (users, len(genres)))
    taste = personal @ (has_genre / np.sqrt(has_genre.sum(1, keepdims=True))).T

    appeal = np.exp(rng.normal(0, 0.8, items) + 0.5 * taste)
    activity = 30 + rng.lognormal(3.3, 0.8, (users, 1))
    user, item = np.nonzero(rng.random(taste.shape) < activity * appeal / appeal.sum(1)[:, None])
    biases = rng.normal(0, 0.3, users)[user] + rng.normal(0, 0.35, items)[item]
    stars = 3.2 + biases + 1.3 * taste[user, item] + rng.normal(0, 0.5, len(user))

    ratings = {"user": user + 1, "item": item + 1, "rating": np.clip(np.round(stars), 1, 5)}
    details = {
        "item": np.arange(1, items + 1),
        "title": [f"Sample film {number + 1}" for number in range(items)],
        "tags": [genres[row].tolist() for row in has_genre],
    }
    groups = {"user": np.arange(1, users + 1), "taste": [" & ".join(TASTES[g]) for g in group]}
    return Sample(pd.DataFrame(ratings), pd.DataFrame(details), pd.DataFrame(groups))
