"""What every solver is made of: a driver's half, a worker's half, and the predictor they leave."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import scipy.sparse as sp

from cdmf.data.biases import Biases, fit_biases
from cdmf.data.ratings import Ratings, column_counts
from cdmf.data.scale import Scale
from cdmf.records import Record
from cdmf.settings import Settings

# Everything that training changes: arrays, perhaps in nested dicts. They are made in the
# constructor and then only changed in place, so a checkpoint is restored by copying into them.
# Randomness comes from `seeds.stream` with the epoch's number, never from a kept generator.
State = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Problem:
    """What a solver learns from. The last user and the last item are the unknown ones."""

    settings: Settings
    scale: Scale
    scores: sp.csr_array  # users x items, float32; an item may have no ratings
    user_features: np.ndarray  # see footprint.features
    item_features: np.ndarray
    tags: sp.csr_array  # items x tags, with no columns if none were given

    @cached_property
    def user_counts(self) -> np.ndarray:
        return np.diff(self.scores.indptr)

    @cached_property
    def item_counts(self) -> np.ndarray:
        return column_counts(self.scores)

    @cached_property
    def biases(self) -> Biases:
        return fit_biases(self.scores, counts=self.item_counts)

    def of_users(self, users: np.ndarray) -> Self:
        return dataclasses.replace(
            self, scores=self.scores[users], user_features=self.user_features[users]
        )


class Learner(Protocol):
    """A solver's half inside a worker. Its methods are called by name, through the team."""

    @property
    def state(self) -> State: ...


Recipe = Callable[[int], Learner]  # takes the worker's threads; must be picklable


class Team(ABC):
    """The workers, as a solver sees them, whichever engine hosts them."""

    size: int

    @abstractmethod
    def submit(self, worker: int, method: str, *args: Any) -> Any:
        """Queue a call on a worker's learner, and return a handle to its result.

        One worker's calls run in order. A handle among `args` arrives as its value.
        """

    def submit_for(self, taker: int, worker: int, method: str, *args: Any) -> Any:
        """`submit`, for a result that only one call of the worker `taker` will take."""
        return self.submit(worker, method, *args)

    @abstractmethod
    def gather(self, handles: Sequence[Any]) -> list[Any]:
        """Wait for these results."""

    def each(self, method: str, *args: Any) -> list[Any]:
        """Make one call on every worker; the results come in community order."""
        return self.gather([self.submit(worker, method, *args) for worker in range(self.size)])


class Predictor(Record, ABC):
    """What a solver learned, as a dataclass that can be saved."""

    @abstractmethod
    def scores(self, users: np.ndarray, items: np.ndarray, threads: int = 1) -> np.ndarray:
        """Unclipped float32 scores for pairs of int32 row numbers and item codes."""

    def is_finite(self) -> bool:
        arrays = (value for value in vars(self).values() if isinstance(value, np.ndarray))
        return all(np.isfinite(array).all() for array in arrays)


class Solver(ABC):
    """A solver's half on the driver. `members` are each worker's rows; each row is in one."""

    exchanges: ClassVar[bool] = True  # if not, several communities are always isolated

    def __init__(self, problem: Problem, members: Sequence[np.ndarray]) -> None:
        self.problem = problem
        self.settings = problem.settings
        self.members = members
        self.state: State = {}

    @classmethod
    @abstractmethod
    def defaults(cls, settings: Settings, ratings: Ratings) -> dict[str, Any]:
        """Values for unset settings; `epochs` at least."""

    @classmethod
    def standardises(cls, settings: Settings) -> bool:
        """Whether scores have mean 0 and variance 1, rather than being the ratings."""
        return True

    @abstractmethod
    def recipe(self, worker: int) -> Recipe:
        """How to make a worker's learner. Asked again if the worker is lost."""

    @abstractmethod
    def epoch(self, team: Team, epoch: int) -> float:
        """Train for one epoch, and return the training scores' sum of squared errors."""

    @property
    def converged(self) -> bool:
        """Whether to stop before the last epoch; decided from `state` alone."""
        return False

    @abstractmethod
    def finish(self, team: Team) -> Predictor: ...

    def assemble(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """One array by user, from each worker's rows."""
        return assembled(parts, self.members)


def assembled(parts: Sequence[np.ndarray], rows: Sequence[np.ndarray]) -> np.ndarray:
    whole = np.empty((sum(map(len, rows)), *parts[0].shape[1:]), parts[0].dtype)
    for part, where in zip(parts, rows, strict=True):
        whole[where] = part
    return whole
