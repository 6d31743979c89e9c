import numpy as np
import pytest

from cdmf.threads import run_in_order, side_by_side, spans, thread_map


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_every_task_runs_once_after_its_predecessors(threads):
    rng = np.random.default_rng(threads)
    predecessors = [list(np.flatnonzero(rng.random(task) < 0.05)) for task in range(200)]
    done = []

    def run(task):
        assert set(predecessors[task]) <= set(done)
        done.append(task)

    run_in_order(run, predecessors, threads)
    assert sorted(done) == list(range(200))


def test_a_failure_stops_the_tasks_that_wait_for_it():
    started = []

    def run(task):
        started.append(task)
        return 1 / (task - 3)

    with pytest.raises(ZeroDivisionError):
        run_in_order(run, [[task - 1] if task else [] for task in range(10)], 4)
    assert started == [0, 1, 2, 3]


def test_results_keep_the_order_of_the_inputs():
    assert thread_map(str, range(50), 4) == list(map(str, range(50)))
    assert side_by_side(lambda threads: threads, lambda threads: -threads, 4) == (2, -2)


@pytest.mark.parametrize("length", [0, 1, 7, 8, 9, 100])
def test_spans_cover_the_range(length):
    pieces = [list(range(length))[span] for span in spans(length, 8)]
    assert [number for piece in pieces for number in piece] == list(range(length))
    assert max(map(len, pieces)) <= 8
