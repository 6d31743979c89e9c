"""The Bayesian preset, its blend with the default model, and its intervals."""

import io

import numpy as np
import pandas as pd
import pytest

import cdmf
from benchmarks.common import model_rmse, split
from cdmf.solvers.uncertainty import doubts


@pytest.fixture(scope="module")
def noisy():
    """Rank-2 ratings. Their noise is 0.3 for even users and 0.9 for odd ones."""
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((400, 200)) < 0.3)
    tastes, traits = rng.normal(size=(400, 2)), rng.normal(size=(200, 2))
    ratings = rng.normal((tastes[users] * traits[items]).sum(1), 0.3 + 0.6 * (users % 2))
    train, test = split(pd.DataFrame({"user": users, "item": items, "rating": ratings}))
    return train, test, cdmf.CDMF(preset="accurate", communities=2).fit(train)


def widths(table):
    return (table["high"] - table["low"]).to_numpy()


def test_it_comes_near_the_noise_and_beats_the_default(noisy):
    train, test, model = noisy
    floor = np.sqrt((0.3**2 + 0.9**2) / 2)
    assert model_rmse(model, test) < min(1.1 * floor, model_rmse(cdmf.CDMF().fit(train), test))


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_what_they_claim(noisy, coverage):
    _, test, model = noisy
    table = model.predict_table(test["user"], test["item"], coverage)
    actual = test["rating"].to_numpy()
    assert np.mean((table["low"] <= actual) & (actual <= table["high"])) == pytest.approx(
        coverage, abs=0.05
    )
    is_odd = test["user"].to_numpy() % 2 == 1
    assert widths(table)[is_odd].mean() > 1.5 * widths(table)[~is_odd].mean()


def test_intervals_narrow_as_a_user_becomes_known(noisy):
    train, _, model = noisy
    newcomer = train[train["user"] == 0].assign(user=-1)
    unknown = widths(model.predict_table([-1], [5]))
    assert widths(model.fold_in(newcomer).predict_table([-1], [5])) < 0.7 * unknown


def test_intervals_survive_saving_and_updating(noisy, tmp_path, command):
    model = noisy[2]
    model.save(tmp_path / "model")
    (tmp_path / "pairs.csv").write_text("user,item\n0,5\n1,999\n")
    printed = command("predict", "model", "pairs.csv", "--coverage", 0.8).stdout
    expected = model.predict_table([0, 1], [5, 999], 0.8)
    np.testing.assert_allclose(widths(pd.read_csv(io.StringIO(printed))), widths(expected), 1e-3)
    grown = cdmf.load(tmp_path / "model")
    grown.update(pd.DataFrame({"user": [1, 2], "item": [999, 1000], "rating": 1.0}))
    assert (widths(grown.predict_table([1, 1], [1000, -1])) > 0).all()


def test_only_a_bayesian_model_has_intervals(noisy, small_model):
    assert "low" not in small_model.predict_table([1], [1])
    with pytest.raises(cdmf.InputError, match="--preset accurate"):
        small_model.predict_table([1], [1], coverage=0.9)
    with pytest.raises(cdmf.InputError, match="between 0 and 1"):
        noisy[2].predict_table([1], [1], coverage=90)


@pytest.mark.parametrize("isolated", [False, True])
def test_the_blend_is_the_weighted_mean_of_its_parts(small, isolated):
    def predictions(**settings):
        shared = {"footprint": 8, "clip": False, "isolated": isolated, "communities": 2}
        return cdmf.CDMF(**shared, **settings).fit(small.ratings).predict([1, 2, -1], [3, -1, 4])

    chain = predictions(prior="sampled", epochs=10, blend=0)
    blend = predictions(prior="sampled", epochs=10, blend=0.25)
    np.testing.assert_allclose(blend, 0.75 * chain + 0.25 * predictions(), atol=1e-5)


def test_doubts_match_their_formula():
    counts, priors = np.array([3, 0, 3, 10]), np.array([2.0, 5.0])
    expected = [1 / (count + 2) + 1 / (count + 5) for count in counts]
    np.testing.assert_allclose(doubts(counts, priors), expected, rtol=1e-6)
