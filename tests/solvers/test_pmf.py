import numpy as np
import pandas as pd
import pytest

import cdmf
from benchmarks.common import model_rmse, split
from cdmf.solvers.fpsg.grid import LOOKAHEAD, Entries
from cdmf.solvers.pmf.kernels import FULL_WEIGHT_RATINGS, Rows, Rule, sweep
from cdmf.vectors import as_table, table, width_of


def plain_batches(users, items, scores, factors, rule, batches):
    velocities, squared = [np.zeros_like(side) for side in factors], 0
    for batch in np.split(np.arange(len(scores)), batches):
        rows = users[batch], items[batch]
        p, q = factors[0][rows[0]], factors[1][rows[1]]
        errors = (np.sum(p * q, axis=1) - scores[batch])[:, None]
        squared += np.sum(errors**2)
        gradients = errors * q + rule.penalty * p, errors * p + rule.penalty * q
        for side, velocity, touched, each in zip(factors, velocities, rows, gradients, strict=True):
            for row in np.unique(touched):
                weight = min(1, FULL_WEIGHT_RATINGS / np.sum(touched == row))
                gradient = weight * each[touched == row].sum(axis=0)
                velocity[row] = rule.momentum * velocity[row] + rule.step * gradient
                side[row] -= velocity[row]
    return squared


@pytest.mark.parametrize(("rank", "batches"), [(5, 1), (5, 60), (20, 6)])
def test_sweep_equals_plain_mini_batches(rank, batches):
    rng, count = np.random.default_rng(rank), 600
    users, items = rng.integers(30, size=count, dtype="u4"), rng.integers(4, size=count, dtype="u4")
    scores = rng.normal(size=count).astype("f")
    factors = [rng.normal(0, 0.3, (rows, rank)) for rows in (30, 4)]
    sides = [
        Rows(as_table(x), table(*x.shape), table(*x.shape), np.zeros(len(x), "i4")) for x in factors
    ]
    entries = Entries(*(np.pad(column, (0, LOOKAHEAD)) for column in (users, items, scores)))
    rule, squared = Rule(0.01, 0.1, 0.8, count / batches), np.zeros(1)
    sweep(entries, np.uint64([[0, count]]), *sides, rule, squared, width_of(sides[0].factors))
    expected = plain_batches(users, items, scores, factors, rule, batches)
    assert squared[0] == pytest.approx(expected, rel=1e-4)
    for side, oracle in zip(sides, factors, strict=True):
        np.testing.assert_allclose(side.factors[:, :rank], oracle, atol=1e-4)
        assert not side.gradient.any() and not side.counts.any()


def test_exchange_costs_no_accuracy(small):
    train, test = split(small.ratings)
    one, six = (model_rmse(cdmf.CDMF("pmf", communities=n).fit(train), test) for n in (1, 6))
    assert six == pytest.approx(one, abs=0.01)


def test_a_batch_that_is_all_of_a_few_items_stays_finite():
    rng = np.random.default_rng(0)
    users, items = np.divmod(np.arange(20_000), 4)
    stars = np.clip(np.round(rng.normal(3, 1, 5000)[users] + items / 2), 1, 5)
    ratings = pd.DataFrame({"user": users, "item": items, "rating": stars})
    assert model_rmse(cdmf.CDMF(preset="paper-pmf").fit(ratings), ratings) < 0.8 * stars.std()


def test_the_preset_has_no_biases_and_gives_unknown_ids_the_mean(small):
    model = cdmf.CDMF(preset="paper-pmf").fit(small.ratings)
    learned = model.fitted_.parts[0].predictor
    assert learned.user_factors.shape[1] == 5
    assert not learned.user_biases.any() and not learned.item_biases.any()
    user, item = small.ratings.iloc[0][["user", "item"]]
    assert model.predict([user, "new"], ["new", item]) == pytest.approx(
        small.ratings["rating"].mean()
    )
