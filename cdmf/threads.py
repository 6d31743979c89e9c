"""Threads for kernels that release the GIL. No result may depend on how many there are."""

import heapq
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def available_threads() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(function: Callable[[T], R], inputs: Iterable[T], threads: int) -> list[R]:
    inputs = list(inputs)
    results: dict[int, R] = {}

    def run(task: int) -> None:
        results[task] = function(inputs[task])

    run_in_order(run, [()] * len(inputs), threads)
    return [results[task] for task in range(len(inputs))]


def side_by_side(
    first: Callable[[int], T], second: Callable[[int], R], threads: int
) -> tuple[T, R]:
    """Run two jobs at once; each is told its half of the threads."""
    jobs: list[Callable[[int], Any]] = [first, second]
    results = thread_map(lambda job: job(-(-threads // 2)), jobs, threads)
    return results[0], results[1]


def spans(length: int, size: int) -> list[slice]:
    """Cut range(length) into nearly equal pieces of at most `size`."""
    count = max(1, -(-length // size))
    return [slice(length * k // count, length * (k + 1) // count) for k in range(count)]


def run_in_order(
    run: Callable[[int], object], predecessors: Sequence[Sequence[int]], threads: int
) -> None:
    """Run each task once its predecessors, which all have lower numbers, are done.

    A free thread claims the lowest task that is ready.
    """
    threads = min(threads, len(predecessors))
    if threads <= 1:
        for task in range(len(predecessors)):
            run(task)
        return
    board = _Board(predecessors)

    def work() -> None:
        try:
            while (task := board.claim()) is not None:
                run(task)
                board.release(task)
        except BaseException:
            board.abandon()
            raise

    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        work()
    for other in others:
        other.result()


class _Board:
    """Which tasks are ready, shared by the threads."""

    def __init__(self, predecessors: Sequence[Sequence[int]]) -> None:
        self.changed = threading.Condition()
        self.unclaimed = len(predecessors)
        self.awaited = [len(earlier) for earlier in predecessors]
        self.ready = [task for task, count in enumerate(self.awaited) if count == 0]
        self.successors: list[list[int]] = [[] for _ in predecessors]
        for task, earlier in enumerate(predecessors):
            for predecessor in earlier:
                self.successors[predecessor].append(task)

    def claim(self) -> int | None:
        with self.changed:
            self.changed.wait_for(lambda: self.ready or not self.unclaimed)
            if not self.unclaimed:
                return None
            self.unclaimed -= 1
            if not self.unclaimed:
                self.changed.notify_all()
            return heapq.heappop(self.ready)

    def release(self, task: int) -> None:
        with self.changed:
            for successor in self.successors[task]:
                self.awaited[successor] -= 1
                if not self.awaited[successor]:
                    heapq.heappush(self.ready, successor)
                    self.changed.notify()

    def abandon(self) -> None:
        with self.changed:
            self.unclaimed = 0
            self.changed.notify_all()
