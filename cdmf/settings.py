"""Every setting that changes the model, and the presets. Unset ones follow the solver and data."""

import dataclasses
from typing import Any, Self

from cdmf.limits import MAX_COMMUNITIES, MAX_RANK
from cdmf.options import Options, option

SOLVERS = ("fpsg", "qgscd", "pmf", "svdpp", "user-knn", "item-knn", "bias")

PRESETS: dict[str, dict[str, Any]] = {
    "accurate": {"solver": "fpsg", "prior": "sampled"},
    "paper-cdmf": {
        "solver": "fpsg",
        "prior": "none",
        "rank": 35,
        "step": 0.01,
        "penalty": 0.1,
        "epochs": 5000,
        "communities": 3,
        "isolated": True,
        "compensation": "proportional",
        "network": "raw",
        "network_users": 0,
        "reassign": False,
    },
    "paper-qgscd": {
        "solver": "qgscd",
        "plain": True,
        "epochs": 9000,
        "step": 5e-5,
        "penalty": 1.0,
        "momentum": 0.99,
        "batch": 500,
        "alpha": 2.5,
        "omega": 1e-8,
        "tolerance": 1e-4,
        "clip": False,
        "communities": 1,
        "compensation": "none",
    },
    "paper-pmf": {
        "solver": "pmf",
        "plain": True,
        "rank": 5,
        "epochs": 50,
        "step": 0.002,
        "penalty": 0.1,
        "momentum": 0.8,
        "batch": 10_000,
        "communities": 1,
        "compensation": "none",
    },
}

_DEFAULTS: dict[str, Any] = {
    "solver": "fpsg",
    "compensation": "shared",
    "active_share": 0.25,
    "network": "centred",
    "network_users": 2000,
    "reassign": True,
    "clip": True,
}


@dataclasses.dataclass(frozen=True)
class Settings(Options):
    """A field is None until `pipeline.resolved` fills it in, and stays so if the solver has no use
    for it. The types describe the filled-in values, which are all that the stages see."""

    solver: str = option(None, "The learning method (fpsg).", choices=SOLVERS)
    preset: str | None = option(
        None, "A named group of settings; those given beside it win.", choices=tuple(PRESETS)
    )
    seed: int = option(0, "Seeds every random choice.", within=(0, 2**32 - 1))

    communities: int = option(
        None, "How many communities, each with one worker (8).", within=(1, MAX_COMMUNITIES)
    )
    isolated: bool = option(None, "Train each community alone, exchanging nothing.")
    compensation: str = option(
        None,
        "Copy active users to every isolated community, or each to one. Communities that "
        "exchange lend them instead, to even out the load, unless this is none (shared).",
        choices=("shared", "proportional", "none"),
    )
    active_share: float = option(
        None, "The share of users who count as active (0.25).", within=(0, 1)
    )
    network: str = option(
        None,
        "Pearson correlation with item means removed and small overlaps discounted, or raw as in "
        "the paper (centred).",
        choices=("centred", "raw"),
    )
    network_users: int = option(
        None, "Build the network on a sample of this many; 0 is all (2000).", within=(0, 2**31 - 1)
    )
    reassign: bool = option(
        None, "After Louvain, move users to the community nearest their taste (on)."
    )

    rank: int = option(None, "Factors for each user and item.", within=(1, MAX_RANK))
    epochs: int = option(None, "Passes over the ratings; qgscd's iterations.", within=(1, 10**7))
    step: float = option(None, "The learning rate.", within=(0, 10**6))
    penalty: float = option(None, "The L2 penalty on the factors.", within=(0, 10**6))
    clip: bool = option(None, "Keep predictions within the range of the ratings (on).")
    prior: str = option(
        None,
        "fpsg: shrink factors towards what who-rated-what predicts; sample them around it, as a "
        "Bayesian model; or use the paper's plain form, without biases (learned).",
        choices=("learned", "sampled", "none"),
    )
    pull: float = option(
        None, "fpsg: how strongly factors shrink towards the prior.", within=(0, 10**6)
    )
    blend: float = option(
        None,
        "fpsg, sampled: the share of each prediction that comes from the default model.",
        within=(0, 1),
    )
    footprint: int = option(None, "Columns that describe who rated what.", within=(1, MAX_RANK))
    plain: bool = option(
        None, "qgscd, pmf: the paper's form, on unscaled ratings and without biases (off)."
    )
    batch: int = option(
        None, "Coordinates (qgscd) or ratings (pmf) in one update.", within=(1, 2**31 - 1)
    )
    momentum: float = option(
        None, "qgscd, pmf: the share of an update that carries over to the next.", within=(0, 1)
    )
    alpha: float = option(
        None, "qgscd: draw coordinates in proportion to |gradient|^alpha + omega.", within=(0, 8)
    )
    omega: float = option(None, "qgscd: see alpha.", within=(1e-30, 10**6))
    tolerance: float = option(
        None, "qgscd: stop once two iterations in a row change the loss by less.", within=(0, 10**9)
    )
    neighbours: int = option(
        None, "user-knn, item-knn: how many speak for a prediction (40).", within=(1, 10**4)
    )
    similarity: str = option(
        None, "user-knn, item-knn: how they are chosen (pearson).", choices=("pearson", "cosine")
    )
    shrinkage: float = option(
        None,
        "user-knn, item-knn: scale a similarity over n ratings by n / (n + shrinkage).",
        within=(0, 10**6),
    )

    def with_preset(self) -> Self:
        """Filled in from the preset, and then from the defaults that no solver or data changes."""
        return self.with_defaults(**_DEFAULTS | PRESETS.get(self.preset or "", {}))
