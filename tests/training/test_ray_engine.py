"""One Ray for the whole file, which the fits find already started in this process."""

import os
import resource
import signal

import numpy as np
import psutil
import pytest
import ray

import cdmf
from cdmf.data.ratings import Ratings
from cdmf.errors import InputError, TrainingError
from cdmf.model import pipeline
from cdmf.settings import SOLVERS, Settings
from cdmf.training.checkpoints import Checkpoints
from cdmf.training.engines.choose import open_engine
from cdmf.training.engines.on_ray.nodes import Node, seats
from cdmf.training.engines.on_ray.parcel import FileParcel, Parcel
from cdmf.training.resources import Resources
from cdmf.vectors import table
from tests.cluster.hosts import until


@pytest.fixture(scope="module")
def engine():
    with open_engine(Resources(ray="local", threads=2)) as engine:
        yield engine


@pytest.fixture
def on_ray(engine, small, predictions):
    def fit(every=None, **settings):
        engine.checkpoints = Checkpoints(every)
        ratings, items = Ratings.from_table(small.ratings), cdmf.read_items(small.items)
        return predictions(cdmf.CDMF.of(pipeline.fit(ratings, items, Settings(**settings), engine)))

    return fit


@pytest.fixture
def locally(small, predictions):
    return lambda **given: predictions(
        cdmf.CDMF(ray="off", **given).fit(small.ratings, small.items)
    )


def actors():
    """The processes of the actors that Ray counts as alive; ended ones linger for a moment."""
    states = ray._private.state.actors(actor_state_name="ALIVE").values()
    return [psutil.Process(state["Pid"]) for state in states]


def test_eight_actors_on_two_cpus_equal_local_mode_and_serve_a_second_fit(on_ray, locally):
    assert on_ray(communities=8, epochs=5) == locally(communities=8, epochs=5)
    first = set(actors())
    assert on_ray(communities=8, epochs=2, seed=1) == locally(communities=8, epochs=2, seed=1)
    assert len(first) == 8 and set(actors()) == first


@pytest.mark.parametrize(
    "settings",
    [*({"solver": name} for name in SOLVERS), {"isolated": True}, {"preset": "accurate"}],
    ids=str,
)
def test_every_solver_equals_local_mode(on_ray, locally, settings):
    settings = settings | {"communities": 2, "epochs": 4}
    assert on_ray(**settings) == locally(**settings)


@pytest.mark.parametrize(("every", "epochs_run"), [(0, 8), (1000, 13)])
def test_a_killed_actor_is_rebuilt(on_ray, locally, after_epochs, caplog, every, epochs_run):
    with after_epochs([5], lambda: actors()[-1].kill()) as epochs:
        survived = on_ray(every, communities=2, epochs=8)
    assert "actor on 127.0.0.1 was lost" in caplog.text and len(epochs) == epochs_run
    assert survived == locally(communities=2, epochs=8)


def test_an_actor_that_always_dies_ends_the_run(on_ray, after_epochs):
    with (
        after_epochs(range(100), lambda: actors()[0].kill()),
        pytest.raises(TrainingError, match=r"Gave up after 4 tries\. Community 0's actor"),
    ):
        on_ray(1000, communities=1, epochs=3)


def test_a_workers_error_names_the_community_and_the_cause(engine):
    class Learner:
        def __init__(self, threads):
            pass

        def divide(self, by):
            return 1 / by

    engine.hire(2, lambda worker: Learner)
    handed_on = engine.submit(0, "divide", engine.submit(1, "divide", 0))
    with pytest.raises(TrainingError, match=r"^Community 1 failed\. ZeroDivisionError"):
        engine.gather([handed_on])


def test_a_neighbour_gets_its_strip_even_when_no_file_can_be_written(engine):
    class Learner:
        def __init__(self, threads):
            pass

        def make(self):
            return np.ones(10**6)

        def add_up(self, strip):
            return strip.sum()

        def limit_files(self, size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    engine.hire(2, lambda worker: Learner)
    for size, kind in (10**6, Parcel), (resource.RLIM_INFINITY, FileParcel):
        engine.each("limit_files", size)
        strip = engine.submit_for(0, 1, "make")
        assert engine.gather([engine.submit(0, "add_up", strip)]) == [10**6]
        assert type(ray.get(strip)) is kind


def test_tasks_run_in_other_processes_even_after_a_fit(engine, on_ray):
    on_ray(communities=1, epochs=1)
    shared = np.arange(10**6)
    results = engine.map(lambda at, threads: (shared[at], threads, os.getpid()), [7, 3, 5])
    assert [result[:2] for result in results] == [(7, 1), (3, 1), (5, 1)]
    assert os.getpid() not in [result[2] for result in results]
    assert engine.map(lambda _, threads: threads, [0]) == [2]
    with pytest.raises(InputError, match=r"^rank must be"):
        engine.map(lambda rank, _: Settings(rank=rank), [0])


def test_ctrl_c_leaves_no_actor_and_the_callers_ray_running(engine, small, after_epochs):
    engine.end_actors()
    working = []

    def interrupt():
        working.extend(actors())
        signal.raise_signal(signal.SIGINT)

    with after_epochs([2], interrupt), pytest.raises(KeyboardInterrupt):
        cdmf.CDMF(ray="local", communities=1).fit(small.ratings)
    assert working
    until(lambda: not any(process.is_running() for process in working), "the actors to end")
    assert ray.is_initialized()


def test_waiting_for_cpus_says_so_and_times_out(engine, small, caplog):
    caplog.set_level("INFO", "cdmf")
    engine.end_actors()
    holder = ray.remote(num_cpus=2)(type("Holder", (), {})).remote()
    ray.get(holder.__ray_ready__.remote())
    until(lambda: not ray.available_resources().get("CPU"), "Ray to count the held CPUs")
    with pytest.raises(TrainingError, match="other work holds 2 of the cluster's 2"):
        cdmf.CDMF(ray="local", wait=1.5).fit(small.ratings)
    assert "Waiting for free CPUs" in caplog.text
    ray.kill(holder)


@pytest.mark.parametrize("by_file", [False, True])
def test_parcels_open_as_writable_aligned_copies(engine, tmp_path, by_file):
    sent = table(3000, 20) + np.arange(32, dtype=np.float32)
    parcel = Parcel((sent, np.zeros(0)))
    opened, empty = ray.get(ray.put(FileParcel(parcel, tmp_path) if by_file else parcel)).open()
    assert not any(tmp_path.iterdir())
    assert opened.flags.writeable and opened.ctypes.data % 64 == 0
    assert np.array_equal(opened, sent) and not empty.size


@pytest.mark.parametrize("seed", range(20))
def test_seats_are_even_and_fit(seed):
    rng = np.random.default_rng(seed)
    cpus = rng.integers(1, 65, rng.integers(1, 20)).tolist()
    nodes = [Node(str(n), "", count, rng.uniform(0.5, count)) for n, count in enumerate(cpus)]
    size = int(rng.integers(1, 1025))
    spread = seats(size, nodes, None)
    on_each = [[seat for seat in spread if seat.node == node] for node in nodes]
    assert len(spread) == size and np.ptp([len(here) for here in on_each]) <= 1
    for node, here in zip(nodes, on_each, strict=True):
        assert sum(seat.reserved for seat in here) <= node.free
        assert not here or node.cpus <= sum(seat.threads for seat in here) < node.cpus + len(here)
