"""Saying what is being done, and timing it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


def report_progress(message: str) -> None:
    """A line that the next one replaces, on a terminal."""
    log.info(message, extra={"passing": True})


class Stopwatch:
    """Seconds spent in each named stage."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._began = time.perf_counter()

    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        report_progress(f"{stage.capitalize()}...")
        began = time.perf_counter()
        yield
        self.add({stage: time.perf_counter() - began})

    def add(self, seconds: dict[str, float]) -> None:
        for stage, spent in seconds.items():
            self.seconds[stage] = self.seconds.get(stage, 0.0) + spent
