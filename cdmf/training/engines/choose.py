"""Choosing the engine."""

from collections.abc import Iterator
from contextlib import contextmanager

from cdmf.threads import available_threads
from cdmf.training.engines.base import Engine
from cdmf.training.engines.local import LocalEngine
from cdmf.training.resources import Resources


@contextmanager
def open_engine(resources: Resources) -> Iterator[Engine]:
    yield LocalEngine(resources.threads or available_threads())
