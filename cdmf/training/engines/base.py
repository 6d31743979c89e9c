"""What the training loop needs of an engine."""

from abc import abstractmethod
from collections.abc import Callable

from cdmf.solvers.base import Recipe, Team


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
