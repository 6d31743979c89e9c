import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
import scipy.sparse as sp

from cdmf.compiled import FASTMATH
from cdmf.solvers.fpsg.grid import Grid, _predecessors
from cdmf.solvers.fpsg.kernels import BIAS, BIAS_STEP, KEEP, STEP, Rows, sweep
from cdmf.solvers.strips import Strips, exchange
from cdmf.training.engines.local import LocalEngine
from cdmf.vectors import as_table, width_of


def random_grid(seed, workers, bands):
    rng = np.random.default_rng(seed)
    scores = sp.random_array((30, 40), density=0.3, format="csr", dtype="f", random_state=seed)
    strips = Strips.of(np.bincount(scores.indices, minlength=40), workers, bands, rng)
    grid = Grid(scores, strips, rng)
    return scores, strips, grid, grid.schedule(rng)


def random_rows(rng, count, rank):
    scalars = np.empty((count, 4), np.float32)
    scalars[:, [BIAS, BIAS_STEP, STEP]] = rng.uniform(0, 0.1, (count, 3))
    scalars[:, KEEP] = rng.uniform(0.99, 1, count)
    return Rows(as_table(rng.normal(0, 0.1, (count, rank))), scalars)


def slow_sweep(entries, users, items):
    squared = 0.0
    for user, item, score in entries:
        p, q = users.factors[user].copy(), items.factors[item].copy()
        of_user, of_item = users.scalars[user], items.scalars[item]
        error = score - of_user[BIAS] - of_item[BIAS] - p @ q
        users.factors[user] = of_user[KEEP] * p + of_user[STEP] * error * q
        items.factors[item] = of_item[KEEP] * q + of_item[STEP] * error * p
        of_user[BIAS] += of_user[BIAS_STEP] * error
        of_item[BIAS] += of_item[BIAS_STEP] * error
        squared += error**2
    return squared


@pytest.mark.parametrize("rank", [3, 35, 64])
def test_the_sweep_matches_plain_sgd(rank):
    _, _, grid, [blocks] = random_grid(rank, workers=1, bands=3)
    fast, slow = (
        [random_rows(np.random.default_rng(count), count, rank) for count in (30, 40)]
        for _ in range(2)
    )
    errors = np.zeros(len(blocks))
    sweep(grid.entries, blocks, *fast, errors, width_of(fast[0].factors))
    order = np.concatenate([np.arange(*block, dtype=int) for block in blocks])
    squared = slow_sweep(zip(*(column[order] for column in grid.entries), strict=True), *slow)
    assert errors.sum() == pytest.approx(squared, rel=1e-4)
    for found, expected in zip([*fast[0], *fast[1]], [*slow[0], *slow[1]], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_sweep_compiles_to_vector_instructions_for_arm():
    _, _, grid, [blocks] = random_grid(0, workers=1, bands=1)
    users, items = (random_rows(np.random.default_rng(0), count, 64) for count in (30, 40))
    fresh = numba.njit(fastmath=FASTMATH, _nrt=False)(sweep.py_func)  # without x86's own atomics
    fresh(grid.entries, blocks, users, items, np.zeros(1), width_of(users.factors))
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine()
    module = llvm.parse_assembly(fresh.inspect_llvm(fresh.signatures[0]))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    assert re.search(r"fmla\s+v\d+\.4s", machine.emit_assembly(module))


@pytest.mark.parametrize(("workers", "bands"), [(1, 4), (3, 2), (8, 1), (16, 50)])
def test_the_schedule_holds_every_rating_once(workers, bands):
    scores, strips, grid, schedule = random_grid(0, workers, bands)
    rebuilt = np.zeros(scores.shape, np.float32)
    for strip, blocks in enumerate(schedule):
        for start, end in blocks:
            users, rows, values = (column[start:end] for column in grid.entries)
            np.add.at(rebuilt, (users, strips.items(strip)[rows]), values)
    np.testing.assert_array_equal(rebuilt, scores.toarray())


@pytest.mark.parametrize("bands", [2, 3, 5])
def test_blocks_that_share_a_row_always_run_in_order(bands):
    _, _, grid, [blocks] = random_grid(bands, 1, bands)
    before = []
    for block, waits in zip(blocks, _predecessors(bands), strict=True):
        before.append(set(waits).union(*(before[earlier] for earlier in waits)))
        for number, other in enumerate(blocks[: len(before) - 1]):
            shared = [set(ids[slice(*block)]) & set(ids[slice(*other)]) for ids in grid.entries[:2]]
            assert number in before[-1] or not any(shared)


class Stamper:
    def __init__(self, worker):
        self.worker = worker

    def set_out(self):
        return [self.worker]

    def visit(self, strip):
        return [*strip, self.worker]

    def come_home(self, strip):
        return strip


@pytest.mark.parametrize("size", [1, 2, 5])
def test_every_strip_visits_every_worker_and_comes_home(size):
    team = LocalEngine(threads=2)
    team.hire(size, lambda worker: lambda threads: Stamper(worker))
    journeys = exchange(team)
    assert [journey[0] for journey in journeys] == list(range(size))
    assert all(sorted(journey) == list(range(size)) for journey in journeys)
    assert all(len(set(holders)) == size for holders in zip(*journeys, strict=True))
