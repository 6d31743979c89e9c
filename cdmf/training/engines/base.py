"""What the training loop needs of an engine."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import TypeVar

from cdmf.solvers.base import Recipe, Team

T = TypeVar("T")
R = TypeVar("R")


class Engine(Team):
    """Hosts one team of workers at a time, and serves any number of fits."""

    threads: int  # for the driver's own stages
    nodes: int = 1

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

        On Ray they run side by side. Everything must then be picklable, `function` is sent once
        with whatever it holds, and the arrays in it arrive read-only.
        """
        return [function(each, self.threads) for each in inputs]
