"""Whether the communities are real: found again without some ratings, and scored on those.

The model's own partition has seen every rating, so it is never the one that is scored.
"""

import dataclasses
import itertools

import numpy as np
import pandas as pd

from cdmf.communities.partition import find_communities
from cdmf.data.biases import fit_biases, residuals
from cdmf.data.ratings import Ratings, with_values
from cdmf.data.scale import Scale
from cdmf.evaluation.options import EvaluationOptions
from cdmf.evaluation.splits import Split, splits
from cdmf.model.blas import serial_blas
from cdmf.progress import Stopwatch
from cdmf.report.opinions import ITEM_PULL, community_sums
from cdmf.seeds import stream
from cdmf.settings import Settings

FEWEST_RATINGS = 100
_HOLDOUT = EvaluationOptions(holdout=0.1)


@dataclasses.dataclass(frozen=True)
class Validity:
    """`held_out` has a row for each run: the RMSE of the biases plus a community's mean residual on
    the item, for the `communities` found, for `random` ones of the same sizes, and for `none`.
    Its `margin` is two standard errors of the first one's lead over the better of the others."""

    held_out: pd.DataFrame
    agreement: float  # the adjusted Rand index of two runs, averaged over pairs of runs
    stability: pd.Series  # by community: its Jaccard overlap with the closest one of a run

    @property
    def is_real(self) -> bool:
        """Whether the communities beat both rivals by more than chance would."""
        mean = self.held_out.mean()
        return bool(min(mean["random"], mean["none"]) - mean["communities"] > mean["margin"])


def check_communities(
    ratings: Ratings, community: np.ndarray, settings: Settings, threads: int, runs: int = 2
) -> Validity:
    """Each run has its own seed and its own 90% of the ratings."""
    rows, found = [], []
    with serial_blas():
        for seed in stream(settings.seed, "validity").integers(2**32, size=runs).tolist():
            split = next(splits(ratings, None, _HOLDOUT, seed))
            count = min(settings.communities, len(split.train.users))
            again = dataclasses.replace(settings, seed=seed, communities=count)
            labels, scores = _run(split, again, threads)
            rows.append(scores)
            found.append(np.append(labels, -1)[split.train.users.lookup(ratings.users.ids)])
    agreement = np.mean([adjusted_rand(*pair) for pair in itertools.combinations(found, 2)])
    stability = pd.concat([_overlaps(community, labels) for labels in found], axis=1).mean(axis=1)
    return Validity(
        pd.DataFrame(rows).rename_axis("run"),
        float(agreement),
        stability.rename_axis("community").rename("stability"),
    )


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """1 for the same partition, about 0 for unrelated ones. Users labelled -1 are left out."""
    table = _shared_members(first, second).to_numpy(float)
    both, rows, columns, total = (
        (sizes * (sizes - 1) / 2).sum()
        for sizes in (table, table.sum(1), table.sum(0), table.sum())
    )
    chance, most = rows * columns / max(total, 1), (rows + columns) / 2
    return 1.0 if most == chance else float((both - chance) / (most - chance))


def _shared_members(first: np.ndarray, second: np.ndarray) -> pd.DataFrame:
    pairs = pd.DataFrame({"first": first, "second": second})[(first >= 0) & (second >= 0)]
    return pairs.groupby(["first", "second"]).size().unstack(fill_value=0)


def _overlaps(own: np.ndarray, other: np.ndarray) -> pd.Series:
    shared = _shared_members(own, other)
    either = np.add.outer(shared.sum(axis=1).to_numpy(), shared.sum(axis=0).to_numpy()) - shared
    return (shared / either).max(axis=1)


def _run(split: Split, settings: Settings, threads: int) -> tuple[np.ndarray, dict[str, float]]:
    """The communities of the training ratings, and their scores on the others."""
    train, test = split
    scale = Scale.of(train.matrix.data)
    scores = with_values(train.matrix, scale.scores(train.matrix.data))
    biases = fit_biases(scores)
    found = find_communities(scores, biases.items, settings, threads, Stopwatch()).community
    users, items = train.users.lookup(test["user"]), train.items.lookup(test["item"])
    left = scale.scores(test["rating"].to_numpy()) - biases.users[users] - biases.items[items]
    squares, seen = {}, residuals(scores, biases)
    shuffled = stream(settings.seed, "random partition").permutation(found)
    for name, labels in ("communities", found), ("random", shuffled):
        sums = community_sums(scores, labels, residual=seen).set_index(["community", "item"])
        asked = pd.MultiIndex.from_arrays([np.append(labels, -1)[users], items])
        term = (sums["residual"] / (sums["ratings"] + ITEM_PULL)).reindex(asked, fill_value=0)
        squares[name] = (scale.unit * (left - term.to_numpy())) ** 2
    squares["none"] = (scale.unit * left.astype(float)) ** 2
    return found, _summary(pd.DataFrame(squares))


def _summary(squares: pd.DataFrame) -> dict[str, float]:
    rmse = np.sqrt(squares.mean())
    rival = rmse[["random", "none"]].idxmin()
    # Two RMSEs differ by the difference of their squares over their sum.
    error = (squares[rival] - squares["communities"]).sem() / (
        rmse[rival] + rmse["communities"] or 1
    )
    return {"n_test": len(squares), **rmse, "margin": 2 * error}
