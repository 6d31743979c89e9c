"""What the training loop needs of an engine."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import TypeVar

from cdmf.errors import TrainingError
from cdmf.solvers.base import Recipe, Team
from cdmf.training.checkpoints import Checkpoints

T = TypeVar("T")
R = TypeVar("R")


class WorkerLost(TrainingError):
    """A worker's process or node is gone. The team is dismissed, and another can be hired."""

    def __init__(self, summary: str, details: str = "") -> None:
        super().__init__(f"{summary} {details}")
        self.summary = summary


class Engine(Team):
    """Hosts one team of workers at a time, and serves any number of fits."""

    checkpoints: Checkpoints | None = None
    nodes = 1

    def __init__(self, threads: int) -> None:
        self.threads = threads  # for the driver's own stages

    @abstractmethod
    def describe(self) -> str:
        """Where training runs, for the user."""

    @abstractmethod
    def hire(self, size: int, recipe: Callable[[int], Recipe]) -> None:
        """Start a team, with `recipe(worker)` loaded into each worker."""

    @abstractmethod
    def dismiss(self) -> None:
        """Free what the team holds."""

    def map(self, function: Callable[[T, int], R], inputs: Iterable[T]) -> list[R]:
        """Run independent tasks, `function(input, threads)`; the results come in order.

        On Ray they run side by side. Everything must then be picklable, and `function` is sent
        once, with whatever it holds.
        """
        return [function(each, self.threads) for each in inputs]
