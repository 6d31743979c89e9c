import numpy as np
import pytest
import scipy.sparse as sp

from cdmf.svd import Weighted, truncated_svd


@pytest.mark.parametrize("pattern", [False, True])
def test_products_match_the_dense_matrix(pattern):
    rng = np.random.default_rng(0)
    matrix = sp.random_array((40, 30), density=0.2, format="csr", dtype=np.float32, random_state=0)
    rows, columns = rng.random(40), rng.random(30)
    dense = rows[:, None] * (matrix.toarray() != 0 if pattern else matrix.toarray()) * columns
    weighted = Weighted(matrix, rows, columns, pattern, threads=2)
    right, left = rng.normal(size=(30, 5)), rng.normal(size=(40, 5))
    np.testing.assert_allclose(weighted.times(right), dense @ right, atol=1e-5)
    np.testing.assert_allclose(weighted.transposed_times(left), dense.T @ left, atol=1e-5)


def test_a_matrix_of_lower_rank_is_rebuilt_and_the_spare_directions_are_zero():
    rng = np.random.default_rng(1)
    dense = (rng.normal(size=(50, 3)) @ rng.normal(size=(3, 20))).astype(np.float32)
    matrix = Weighted(sp.csr_array(dense), np.ones(50), np.ones(20))
    coordinates, strengths, basis = truncated_svd(matrix, 6, 2, rng)
    np.testing.assert_allclose(strengths[:3], np.linalg.svd(dense)[1][:3], rtol=1e-4)
    assert not strengths[3:].any()
    np.testing.assert_allclose(coordinates @ basis.T, dense, atol=1e-3)
