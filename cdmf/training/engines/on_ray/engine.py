"""Workers as Ray actors, one for each community."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cdmf.errors import TrainingError
from cdmf.solvers.base import Recipe
from cdmf.training.checkpoints import Checkpoints
from cdmf.training.engines.base import Engine, R, T, WorkerLost
from cdmf.training.engines.on_ray import nodes, remote
from cdmf.training.engines.on_ray.parcel import Parcel
from cdmf.training.engines.on_ray.session import session
from cdmf.training.resources import Resources

log = logging.getLogger(__name__)


@contextmanager
def open_ray_engine(address: str, resources: Resources) -> Iterator[Engine]:
    with session(address, resources.threads_here):
        engine = RayEngine(resources, only_here=address == "local")
        try:
            yield engine
        finally:
            engine.end_actors()


class RayEngine(Engine):
    """Actors are slow to start, so they stay from one fit to the next."""

    def __init__(self, resources: Resources, only_here: bool) -> None:
        super().__init__(resources.threads_here)
        self._resources, self._only_here = resources, only_here
        self._actors: list[Any] = []
        self._free: list[nodes.Node] = []
        self.checkpoints = Checkpoints(resources.checkpoint_every)
        wanted = 1 if only_here else resources.nodes or nodes.launched_nodes()
        found = nodes.await_nodes(wanted, only_here, resources.wait)
        self.nodes, self._cpus = len(found), [node.cpus for node in found]

    def describe(self) -> str:
        count, total = len(self._cpus), sum(self._cpus)  # a resumed run sets `nodes` to its own
        cpus = f"{total} CPU{'s' * (total > 1)}"
        if self._only_here:
            return f"on Ray, on this machine's {cpus}"
        address = ray.get_runtime_context().gcs_address
        return f"on Ray at {address}, on {count} node{'s' * (count > 1)} with {cpus}"

    def hire(self, size: int, recipe: Callable[[int], Recipe]) -> None:
        self.size = size
        if len(self._actors) != size:
            self._start_actors()
        self.gather([actor.load.remote(Parcel(recipe(n))) for n, actor in enumerate(self._actors)])

    def dismiss(self) -> None:
        for actor in self._actors:
            actor.unload.remote()

    def submit(self, worker: int, method: str, *args: Any) -> ray.ObjectRef:
        return self._actors[worker].call.remote(method, *_packed(args))

    def submit_for(self, taker: int, worker: int, method: str, *args: Any) -> ray.ObjectRef:
        if self._seats[taker].node != self._seats[worker].node:
            return self.submit(worker, method, *args)
        return self._actors[worker].call_for_neighbour.remote(method, *_packed(args))

    def gather(self, handles: Sequence[ray.ObjectRef]) -> list[Any]:
        with self._explained():
            return [parcel.open() for parcel in ray.get(list(handles))]

    def map(self, function: Callable[[T, int], R], inputs: Iterable[T]) -> list[R]:
        inputs = list(inputs)
        free = self._free_nodes()
        cpus = [min(node.free, self._resources.threads or node.cpus) for node in free]
        threads = max(1, int(min(*cpus, sum(cpus) / max(1, len(inputs)))))
        options: dict[str, Any] = {"num_cpus": min(threads, max(cpus))}
        if self._only_here:
            options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(free[0].id, soft=False)
        shared, task = ray.put(Parcel(function)), remote.task.options(**options)
        # Tasks are held back until there is room, so that few are left running after an error.
        # Cancelling them instead can crash Ray's driver, if one is just finishing.
        handles, running = [], list[ray.ObjectRef]()
        for each in inputs:
            if len(running) >= sum(cpus) / threads:
                done, running = ray.wait(running)
                self.gather(done)
            handles.append(task.remote(shared, Parcel(each), threads))
            running.append(handles[-1])
        return self.gather(handles)

    def end_actors(self) -> None:
        for actor in self._actors:
            ray.kill(actor)
        self._actors = []

    def _free_nodes(self) -> list[nodes.Node]:
        self.end_actors()  # they hold the CPUs
        self._free = nodes.await_free_nodes(self._only_here, self._resources.wait, self._free)
        return self._free

    def _start_actors(self) -> None:
        self._seats = nodes.seats(self.size, self._free_nodes(), self._resources.threads)
        self._actors = [
            remote.Community.options(  # type: ignore[attr-defined]
                num_cpus=seat.reserved,
                enable_task_events=False,
                scheduling_strategy=NodeAffinitySchedulingStrategy(seat.node.id, soft=False),
            ).remote(community, seat.threads)
            for community, seat in enumerate(self._seats)
        ]
        started = [actor.ready.remote() for actor in self._actors]

        def missing() -> str | None:
            _, pending = ray.wait(started, num_returns=self.size, timeout=0.2)
            late = [self._seats[started.index(handle)] for handle in pending]
            return f"actors to get CPUs and start: {_by_node(late)}" if late else None

        nodes.wait_for(missing, self._resources.wait)
        with self._explained():
            ray.get(started)
        if not self._only_here:
            log.info(f"Actors: {_by_node(self._seats)}.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Ray's errors as the exception that was raised remotely, or as a lost worker."""
        try:
            yield
        except RayError as error:
            cause: BaseException = error
            while isinstance(cause, RayTaskError):
                cause = cause.cause
            if not isinstance(cause, RayError):
                raise cause from error
            lost = self._loss(cause)
            self.end_actors()  # the others hold half an epoch, and calls that are still queued
            raise lost from error

    def _loss(self, error: RayError) -> TrainingError:
        actor_id, who = getattr(error, "actor_id", None), "A worker"
        for community, actor in enumerate(self._actors):
            if actor._actor_id.hex() == actor_id:
                who = f"Community {community}'s actor on {self._seats[community].node.address}"
        return WorkerLost(f"{who} was lost ({type(error).__name__}).", str(error))


def _packed(args: Sequence[Any]) -> list[ray.ObjectRef | Parcel]:
    return [arg if isinstance(arg, ray.ObjectRef) else Parcel(arg) for arg in args]


def _by_node(seats: list[nodes.Seat]) -> str:
    counts = Counter(seat.node for seat in seats)
    return ", ".join(f"{count} on {node.address}" for node, count in counts.items())
