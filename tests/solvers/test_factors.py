import dataclasses

import numpy as np
import pytest

from cdmf.solvers.factors import Factors


@pytest.mark.parametrize("rank", [1, 35])
@pytest.mark.parametrize("blanks", [False, True])
def test_scores_equal_the_formula(rank, blanks):
    rng = np.random.default_rng(rank)
    users, items = (rng.standard_normal((rows, rank + 1), np.float32) for rows in (400, 300))
    model = Factors.of(users, items)
    expected = users[:, :-1].astype(float) @ items[:, :-1].T + users[:, -1:] + items[:, -1]
    if blanks:
        masks = {"blank_users": rng.random(400) < 0.1, "blank_items": rng.random(300) < 0.1}
        model = dataclasses.replace(model, **masks, blank_score=7.0)
        expected[model.blank_users] = expected[:, model.blank_items] = 7
    pairs = np.indices(expected.shape, np.int32).reshape(2, -1)
    np.testing.assert_allclose(model.scores(*pairs, threads=2), expected.ravel(), atol=1e-4)
    np.testing.assert_allclose(model.all_scores(np.arange(400)), expected, atol=1e-4)
