"""Choosing the engine."""

from contextlib import AbstractContextManager, nullcontext

from cdmf.training.engines.address import ray_address
from cdmf.training.engines.base import Engine
from cdmf.training.engines.local import LocalEngine
from cdmf.training.resources import Resources


def open_engine(resources: Resources) -> AbstractContextManager[Engine]:
    if (address := ray_address(resources.ray)) is None:
        return nullcontext(LocalEngine(resources.threads_here))
    from cdmf.training.engines.on_ray.engine import open_ray_engine

    return open_ray_engine(address, resources)
