"""One community's worker: the same class in this process and as a Ray actor."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cdmf.errors import CdmfError, TrainingError
from cdmf.solvers.base import Recipe
from cdmf.training.checkpoints import copy_into

# Calls that every worker answers, whatever its learner.
GET_STATE, SET_STATE = "get state", "set state"


class Worker:
    """Holds the learner that has a community's ratings and user factors."""

    def __init__(self, community: int, threads: int) -> None:
        self.community = community
        self.threads = threads

    def load(self, recipe: Recipe) -> None:
        with self._blamed():
            self.learner = recipe(self.threads)

    def call(self, method: str, *args: Any) -> Any:
        with self._blamed():
            if method == GET_STATE:
                return self.learner.state
            if method == SET_STATE:
                return copy_into(self.learner.state, *args)
            return getattr(self.learner, method)(*args)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except CdmfError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise TrainingError(f"Community {self.community} failed. {cause}") from error
