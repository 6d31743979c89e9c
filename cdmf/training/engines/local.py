"""Workers in this process, side by side on threads."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from cdmf.solvers.base import Recipe
from cdmf.threads import run_in_order, thread_map
from cdmf.training.engines.base import Engine
from cdmf.training.worker import Worker


@dataclasses.dataclass(eq=False)
class _Call:
    worker: int
    method: str
    args: tuple[Any, ...]
    result: Any = None


class LocalEngine(Engine):
    """Calls wait until a result is gathered, and then run as their inputs allow."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.dismiss()

    def describe(self) -> str:
        return f"in this process, on {self.threads} thread{'s' * (self.threads > 1)}"

    def hire(self, size: int, recipe: Callable[[int], Recipe]) -> None:
        self.size = size
        self._workers = [Worker(number, -(-self.threads // size)) for number in range(size)]
        thread_map(lambda each: each.load(recipe(each.community)), self._workers, self.threads)

    def dismiss(self) -> None:
        self._workers = []
        self._queue: list[_Call] = []

    def submit(self, worker: int, method: str, *args: Any) -> _Call:
        self._queue.append(_Call(worker, method, args))
        return self._queue[-1]

    def gather(self, handles: Sequence[_Call]) -> list[Any]:
        calls, self._queue = self._queue, []
        run_in_order(lambda number: self._run(calls[number]), _waits(calls), self.threads)
        return [handle.result for handle in handles]

    def _run(self, call: _Call) -> None:
        args = [arg.result if isinstance(arg, _Call) else arg for arg in call.args]
        call.result, call.args = self._workers[call.worker].call(call.method, *args), ()


def _waits(calls: list[_Call]) -> list[list[int]]:
    """A call follows its worker's previous one, and those whose results it takes."""
    numbers = {call: number for number, call in enumerate(calls)}
    latest: dict[int, _Call] = {}
    waits = []
    for call in calls:
        earlier = (latest.get(call.worker), *call.args)
        waits.append([numbers[x] for x in earlier if isinstance(x, _Call) and x in numbers])
        latest[call.worker] = call
    return waits
