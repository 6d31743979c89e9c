import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import cdmf
from cdmf.vectors import as_table, load, prefetch, store, table, total, width_of, zeros


@numba.njit
def _mixed(rows, weight, width):
    prefetch(rows, 2, width)
    first, second = load(rows, 0, width), load(rows, 1, width)
    store(rows, 2, zeros(width) + weight * first - second * first)
    return total(first * second)


@pytest.mark.parametrize("columns", [1, 16, 35, 128])
def test_row_arithmetic_matches_numpy(columns):
    given = np.random.default_rng(columns).normal(size=(3, columns))
    rows = as_table(given)
    assert _mixed(rows, 0.5, width_of(rows)) == pytest.approx(given[0] @ given[1], abs=1e-4)
    np.testing.assert_allclose(rows[2, :columns], (0.5 - given[1]) * given[0], atol=1e-5)
    assert not rows[:, columns:].any()


def test_rows_start_on_cache_lines():
    assert all(table(rows, 20)[-1].ctypes.data % 64 == 0 for rows in range(1, 20))


def test_an_unpadded_array_is_refused():
    with pytest.raises(ValueError, match="table"):
        width_of(np.zeros((2, 20), np.float32))


def test_kernels_run_without_wide_vector_instructions(small, tmp_path):
    script = (
        "import cdmf; ratings = cdmf.sample(users=240, items=150).ratings; "
        "print(*cdmf.CDMF(communities=1).fit(ratings).predict(1, range(1, 11)))"
    )
    baseline_cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | baseline_cpu)
    expected = cdmf.CDMF(communities=1).fit(small.ratings).predict(1, range(1, 11))
    np.testing.assert_allclose(np.array(printed.split(), float), expected, atol=1e-3)
