"""Everything that a fit leaves, under codes. The estimator turns codes into the users' ids."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from cdmf.communities.partition import Partition
from cdmf.data.catalogue import Catalogue
from cdmf.data.ratings import Ratings
from cdmf.data.scale import Scale
from cdmf.errors import InputError
from cdmf.records import Record
from cdmf.settings import Settings
from cdmf.solvers.base import Predictor
from cdmf.solvers.factors import Factors
from cdmf.solvers.footprint import Footprint


@dataclasses.dataclass(frozen=True)
class Part(Record):
    """A predictor, and whom it learned from."""

    predictor: Predictor
    users: np.ndarray | None  # ascending codes of its rows, less the unknown; None for all users
    rated_items: np.ndarray  # a mask of the items that these users rated

    @property
    def factors(self) -> Factors:
        """The predictor, once `Fitted.require_factors` has passed."""
        assert isinstance(self.predictor, Factors)
        return self.predictor

    def rows(self, users: np.ndarray) -> np.ndarray:
        """The predictor's rows for these codes, each of one of its users or the unknown."""
        return users if self.users is None else np.searchsorted(self.users, users).astype(np.int32)


@dataclasses.dataclass(frozen=True)
class Fitted(Record):
    settings: Settings  # with every default filled in
    ratings: Ratings
    catalogue: Catalogue
    standard: Scale  # of the scores that the partition uses
    scale: Scale  # of the predictors' scores
    footprint: Footprint
    partition: Partition
    workers: list[np.ndarray]  # the users that each worker trained on
    parts: list[Part]  # one, or one for each isolated community
    history: np.ndarray  # training RMSE by epoch
    seconds: dict[str, float]  # by stage
    evaluation: dict[str, Any] | None = None  # what the run that saved this model measured

    @cached_property
    def has_titles(self) -> bool:
        return bool(self.catalogue.titles.notna().any())

    @property
    def factors_are_tags(self) -> bool:
        """Whether factor k is the catalogue's tag k."""
        return self.settings.solver == "qgscd"

    def require_factors(self, purpose: str) -> None:
        if not isinstance(self.parts[0].predictor, Factors):
            raise InputError(
                f"{purpose} needs factors, and this {self.settings.solver} model has none. "
                "Train with a solver that factorises, such as fpsg."
            )

    def part_number(self, user: int) -> int:
        """The part that predicts a user."""
        community = self.partition.community
        return int(community[user]) if len(self.parts) > 1 and user < len(community) else 0

    def members(self, part: Part) -> np.ndarray:
        """The code of each of a part's rows, less the unknown."""
        return np.arange(len(self.ratings.users)) if part.users is None else part.users

    def by_part(self, users: np.ndarray) -> Iterator[tuple[Part, Any]]:
        """Each part, with the positions among `users` that it predicts.

        That is the user's own community; the largest speaks for unknown users.
        """
        if len(self.parts) == 1:
            yield self.parts[0], slice(None)
            return
        community = np.append(self.partition.community, 0)[users]
        for number in np.unique(community):
            yield self.parts[number], np.flatnonzero(community == number)

    def predict(self, users: np.ndarray, items: np.ndarray, threads: int = 1) -> np.ndarray:
        """Ratings for pairs of codes."""
        scores = np.empty(len(users), np.float32)
        for part, chosen in self.by_part(users):
            scores[chosen] = part.predictor.scores(part.rows(users[chosen]), items[chosen], threads)
        return self.scale.ratings(scores, self.settings.clip)

    def known(self, users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For pairs of codes, whether their predictor saw ratings by the user, and of the item."""
        known_items = np.empty(len(users), bool)
        for part, chosen in self.by_part(users):
            known_items[chosen] = part.rated_items[items[chosen]]
        return users != self.ratings.users.unknown, known_items
