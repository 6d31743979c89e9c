"""What runs in Ray's processes."""

import ray
from threadpoolctl import threadpool_limits

from cdmf.training.engines.on_ray.parcel import FileParcel, Parcel
from cdmf.training.worker import Worker


# Never restarted or retried by Ray: a call would then return normally from an empty actor.
@ray.remote(max_restarts=0, max_task_retries=0)
class Community:
    """The actor around one `Worker`."""

    def __init__(self, community: int, threads: int) -> None:
        self.worker = Worker(community, threads)
        self.folder = ray.get_runtime_context().get_temp_dir()

    def ready(self) -> None:
        """Returns once the actor has been placed and started."""

    def load(self, parcel: Parcel) -> Parcel:
        recipe = parcel.open()
        threadpool_limits(1, user_api="blas")  # after opening, which may load another BLAS
        self.worker.load(recipe)
        return Parcel(None)

    def call(self, method: str, *args: Parcel | FileParcel) -> Parcel:
        return Parcel(self.worker.call(method, *(arg.open() for arg in args)))

    def call_for_neighbour(self, method: str, *args: Parcel | FileParcel) -> Parcel | FileParcel:
        parcel = self.call(method, *args)
        try:
            return FileParcel(parcel, self.folder)
        except OSError:  # such as a full disk
            return parcel

    def unload(self) -> None:
        self.worker = Worker(self.worker.community, self.worker.threads)


@ray.remote
def task(function: Parcel, argument: Parcel, threads: int) -> Parcel:
    return Parcel(function.open()(argument.open(), threads))
