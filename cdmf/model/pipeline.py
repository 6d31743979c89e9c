"""From ratings to a fitted model."""

import dataclasses
import logging
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
import pandas as pd

from cdmf.communities.compensation import assign_workers
from cdmf.communities.partition import find_communities
from cdmf.data.biases import item_biases
from cdmf.data.catalogue import Catalogue
from cdmf.data.ratings import Ratings, column_counts, with_values
from cdmf.data.scale import Scale
from cdmf.errors import InputError
from cdmf.limits import require_memory
from cdmf.model.blas import serial_blas
from cdmf.model.fitted import Fitted, Part
from cdmf.progress import Stopwatch
from cdmf.settings import Settings
from cdmf.solvers.base import Predictor, Problem
from cdmf.solvers.factors import Factors
from cdmf.solvers.footprint import features, find_footprint
from cdmf.solvers.fpsg.learned import LearnedForm
from cdmf.solvers.registry import SOLVER_CLASSES
from cdmf.threads import side_by_side
from cdmf.training.engines.base import Engine
from cdmf.training.loop import train

log = logging.getLogger(__name__)

_USUAL_COMMUNITIES = 8
_USUAL_FOOTPRINT = 32
_USERS_A_COMMUNITY = 25  # at least, unless more communities are asked for


def fit(ratings: Ratings, items: pd.DataFrame | None, settings: Settings, engine: Engine) -> Fitted:
    """`items` is the result of `read_items`."""
    timed = Stopwatch()
    with serial_blas():
        with timed("preparing"):
            ratings = ratings if items is None else _with_catalogue_items(ratings, items)
            settings = resolved(settings, ratings, engine.nodes)
            _require_memory(ratings, settings)
            catalogue = Catalogue.of(items, ratings.items)
            scale = standard = Scale.of(ratings.matrix.data)
            scores = with_values(ratings.matrix, standard.scores(ratings.matrix.data))
        # Neither needs the other, and the tree and Louvain would leave all but one thread idle.
        partition, footprint = side_by_side(
            lambda threads: find_communities(
                scores, item_biases(scores, ratings.item_counts), settings, threads, timed
            ),
            lambda threads: timed("footprint")(find_footprint)(
                ratings, settings.footprint, settings.seed, threads
            ),
            engine.threads,
        )
        with timed("compensation"):
            workers = assign_workers(partition.community, ratings.user_counts[:-1], settings)
        with timed("training"):
            if not SOLVER_CLASSES[settings.solver].standardises(settings):
                scale = standard.unscaled()
                scores = with_values(scores, scale.scores(ratings.matrix.data))
            user_features = features(footprint.users, ratings.user_counts)
            item_features = features(footprint.items, ratings.item_counts, catalogue.tags)
            problem = Problem(settings, scale, scores, user_features, item_features, catalogue.tags)
            predictors, history = _trained(problem, ratings, workers, engine)
    return Fitted(
        settings=settings,
        ratings=ratings,
        catalogue=catalogue,
        standard=standard,
        scale=scale,
        footprint=footprint,
        partition=partition,
        workers=workers,
        parts=_parts(predictors, workers, ratings),
        history=history,
        seconds=timed.seconds,
    )


def resolved(settings: Settings, ratings: Ratings, nodes: int = 1) -> Settings:
    """The settings given, then the preset's, the solver's, and those that follow the data."""
    settings, users = settings.with_preset(), len(ratings.users)
    solver = SOLVER_CLASSES[settings.solver]
    usual = max(_USUAL_COMMUNITIES, nodes) if solver.exchanges or settings.isolated else 1
    communities = max(1, min(usual, users // _USERS_A_COMMUNITY))
    defaults = {"communities": communities, "isolated": False, "footprint": _USUAL_FOOTPRINT}
    settings = settings.with_defaults(**defaults | solver.defaults(settings, ratings))
    if settings.communities > users:
        raise InputError(
            f"The data is too small for {settings.communities} communities: it has {users} "
            f"user{'s' * (users > 1)} to train on. Ask for fewer with --communities."
        )
    if settings.communities > 1 and not solver.exchanges:
        return Settings.of(settings.given() | {"isolated": True})
    return settings


def _trained(
    problem: Problem, ratings: Ratings, workers: list[np.ndarray], engine: Engine
) -> tuple[list[Any], np.ndarray]:
    """A sampled model is blended with the default one, as the two err in different ways."""
    settings = problem.settings
    if (settings.solver, settings.prior) != ("fpsg", "sampled") or not settings.blend:
        return train(problem, workers, engine)
    usual = dataclasses.replace(settings, prior="learned", **LearnedForm.defaults(ratings))
    others = train(dataclasses.replace(problem, settings=usual), workers, engine)[0]
    own, history = train(problem, workers, engine)
    pairs = cast(Iterable[tuple[Factors, Factors]], zip(own, others, strict=True))
    return [sampled.blended(learned, settings.blend) for sampled, learned in pairs], history


def _with_catalogue_items(ratings: Ratings, items: pd.DataFrame) -> Ratings:
    """Unrated items get codes too, so that their tags can speak for them."""
    if (ratings.items.lookup(items["item"]) == ratings.items.unknown).all():
        raise InputError(
            f"No id in the item file is in the ratings: its first is {items['item'].iloc[0]!s}, "
            f"and theirs is {ratings.items.ids[0]!s}."
        )
    return ratings.with_items(items["item"])


def _require_memory(ratings: Ratings, settings: Settings) -> None:
    users, items = ratings.matrix.shape
    copies = settings.communities if settings.isolated else 1
    shared = settings.active_share * (copies - 1) if settings.compensation == "shared" else 0
    row_bytes = 4 * (3 * (settings.rank or 0) + 3 * settings.footprint)
    needed = 18 * len(ratings) * (1 + shared) + row_bytes * (users * (1 + shared) + items * copies)
    require_memory(int(needed), f"Training on {len(ratings):,} ratings at rank {settings.rank}")


def _parts(predictors: list[Predictor], workers: list[np.ndarray], ratings: Ratings) -> list[Part]:
    if len(predictors) == 1:
        return [Part(predictors[0], None, ratings.item_counts > 0)]
    return [
        Part(predictor, users, column_counts(ratings.matrix[users]) > 0)
        for predictor, users in zip(predictors, workers, strict=True)
    ]
