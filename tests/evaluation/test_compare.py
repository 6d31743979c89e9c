import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cdmf
from cdmf.data.ratings import Ratings
from cdmf.data.scale import Scale
from cdmf.evaluation.liking import liking_metrics, usual_liked
from cdmf.evaluation.trials import sampled_users
from cdmf.settings import SOLVERS

TIMES = ["seconds", "seconds_max"]


@pytest.fixture
def data(small, command):
    small.ratings.to_csv("ratings.csv", index=False)
    return "ratings.csv"


def test_liking_metrics_equal_a_loop_over_users():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "user": rng.geometric(0.15, 400).astype(str),
            "actual": rng.integers(1, 11, 400) / 2,
            "predicted": rng.uniform(2, 5, 400),
        }
    )
    found = liking_metrics(
        rows["user"], rows["actual"].to_numpy(), rows["predicted"].to_numpy(), 3.5
    )
    assert found["accuracy"] == np.mean((rows["actual"] >= 3.5) == (rows["predicted"] >= 3.5))
    for k in (5, 10):
        precisions, recalls = [], []
        for _, own in rows.groupby("user"):
            offered = own.nlargest(k, "predicted").query("predicted >= 3.5")
            hits, liked = (offered["actual"] >= 3.5).sum(), (own["actual"] >= 3.5).sum()
            precisions += [hits / len(offered)] if len(offered) else []
            recalls += [hits / liked] if liked else []
        assert found[f"precision@{k}_in_test"] == pytest.approx(np.mean(precisions))
        assert found[f"recall@{k}_in_test"] == pytest.approx(np.mean(recalls))


@pytest.mark.parametrize(
    ("low", "high", "liked"), [(1, 5, 3.5), (0.5, 5, 3.5), (1, 10, 7), (-10, 10, 4), (0, 1, 0.7)]
)
def test_liked_follows_the_scale(low, high, liked):
    assert usual_liked(Scale.of(np.array([low, high], float))) == liked


def test_sampled_users_keep_all_their_ratings(small):
    ratings = Ratings.from_table(small.ratings)
    one, again, other = (sampled_users(ratings, 50, seed).table() for seed in (0, 0, 1))
    assert one["user"].nunique() == 50
    assert len(one) == small.ratings["user"].isin(one["user"]).sum()
    assert one.equals(again) and set(one["user"]) != set(other["user"])


def test_a_grid_gives_each_combination_its_mean_and_spread(small):
    result = cdmf.compare(small.ratings, solver="pmf", rank=[2, 8], epochs=(1, 30), folds=3)
    assert result.varied == ["rank", "epochs"]
    assert result.table[result.varied].to_numpy().tolist() == [[2, 1], [2, 30], [8, 1], [8, 30]]
    by_trial = result.folds.groupby(result.varied)["rmse"]
    assert by_trial.size().tolist() == [3] * 4
    np.testing.assert_allclose(result.table["rmse"], by_trial.mean())
    np.testing.assert_allclose(result.table["rmse_std"], by_trial.std())
    assert (result.best["rank"], result.best["epochs"]) == by_trial.mean().idxmin()


def test_trials_share_folds_even_when_seeds_differ(small):
    result = cdmf.compare(small.ratings, solver="bias", seed=[0, 1], folds=2)
    assert result.table["rmse"].nunique() == 1
    assert result.folds["rmse"].nunique() == 2


@pytest.mark.parametrize("named", [{}, {"split": "random"}])
def test_the_default_is_five_folds(small, named):
    assert len(cdmf.compare(small.ratings, solver="bias", **named).folds) == 5


def test_scores_a_test_table_as_the_estimator_does(small):
    train, test = small.ratings.iloc[::2], small.ratings.iloc[1::2]
    trials = [{"solver": "bias"}, {"solver": "user-knn", "neighbours": [3, 9]}]
    result = cdmf.compare(train, test=test, trials=trials)
    expected = cdmf.evaluate(cdmf.CDMF("user-knn", neighbours=9).fit(train), test)
    assert result.table["rmse"].iloc[2] == pytest.approx(expected["rmse"])


@pytest.mark.parametrize("tagged", [False, True])
def test_tries_every_solver_that_can_run(small, tagged):
    result = cdmf.compare(small.ratings, small.items if tagged else None, holdout=0.2)
    assert set(SOLVERS) - set(result.table["solver"]) == (set() if tagged else {"qgscd"})


def test_a_diverged_trial_loses_no_other(small, caplog):
    result = cdmf.compare(small.ratings, solver="svdpp", step=[100.0, 0.01], folds=2)
    assert result.table["rmse"].isna().tolist() == [True, False]
    assert result.best["step"] == 0.01
    assert "diverged" in caplog.text
    with pytest.raises(cdmf.InputError, match="every trial"):
        cdmf.compare(small.ratings, solver="svdpp", step=100.0, folds=2)


def test_ray_gives_the_same_figures(small):
    grid = {"solver": ["qgscd", "item-knn"], "folds": 2}
    local, on_ray = (
        cdmf.compare(small.ratings, small.items, ray=ray, **grid).table for ray in (None, "local")
    )
    pd.testing.assert_frame_equal(local.drop(columns=TIMES), on_ray.drop(columns=TIMES))


def test_run_takes_the_best_config_and_agrees(command, data):
    grid = "--solver", "bias,pmf", "--solver", "svdpp", "--clip", "--no-clip"
    result = command("compare", data, *grid, "--holdout", 0.2, "--out", "out")
    assert result.exit_code == 0, result.output
    table = pd.read_csv("out/comparison.csv")
    assert len(table) == 6 and f"{table['rmse'].min():.4f}" in result.stdout
    assert Path("out/comparison.png").read_bytes().startswith(b"\x89PNG")
    run = command("run", "--config", "out/best.toml", "--holdout", 0.2, "--json")
    assert json.loads(run.stdout)["metrics"]["rmse"] == pytest.approx(table["rmse"].min())


def test_a_config_file_may_hold_the_grid(command, data):
    Path("cdmf.toml").write_text('solver = "bias"\npenalty = [4, 4000]\nout = "model"\nfolds = 2')
    assert command("compare", data).exit_code == 0
    assert tomllib.loads(Path("comparison/best.toml").read_text())["penalty"] == 4
    assert not Path("model").exists()


def test_results_are_never_replaced_unasked(command, data):
    quick = "compare", data, "--solver", "bias", "--holdout", 0.2
    assert [command(*quick).exit_code for _ in range(2)] == [0, 0]
    assert Path("comparison-2/folds.csv").exists()
    assert "--overwrite" in command(*quick, "--out", "comparison").stderr
    assert command(*quick, "--out", "comparison", "--overwrite").exit_code == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rank", "8,0"], "rank must be"),
        (["--solver", "bias,svd"], "'svd'"),
        (["--holdout", 0], "nothing to compare"),
        (["--solver", "bias,qgscd"], "--items"),
        (["--out", "ratings.csv/x"], "not a writable folder"),
        (
            ["--rank", ",".join(map(str, range(1, 200))), "--seed", ",".join(map(str, range(60)))],
            "11,940",
        ),
    ],
)
def test_bad_input(command, data, flags, message):
    result = command("compare", data, *flags)
    assert result.exit_code == 2 and message in result.stderr
    assert not Path("comparison").exists()
