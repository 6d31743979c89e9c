"""What runs in Ray's processes."""

import ray
from threadpoolctl import threadpool_limits

from cdmf.training.engines.on_ray.parcel import Parcel
from cdmf.training.worker import Worker


# Never restarted or retried by Ray: a call would then return normally from an empty actor.
@ray.remote(max_restarts=0, max_task_retries=0, enable_task_events=False)
class Community:
    """The actor around one `Worker`."""

    def __init__(self, community: int, threads: int) -> None:
        self.worker = Worker(community, threads)

    def ready(self) -> None:
        """Returns once the actor has been placed and started."""

    def load(self, parcel: Parcel) -> Parcel:
        recipe = parcel.open()
        threadpool_limits(1, user_api="blas")  # after opening, which may load another BLAS
        self.worker.load(recipe)
        return Parcel(None)

    def call(self, method: str, *args: Parcel) -> Parcel:
        return Parcel(self.worker.call(method, *(arg.open() for arg in args)))

    def unload(self) -> None:
        self.worker = Worker(self.worker.community, self.worker.threads)


@ray.remote
def task(function: Parcel, argument: Parcel, threads: int) -> Parcel:
    return Parcel(function.open()(argument.open(), threads))
