import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cdmf
from benchmarks.common import model_rmse, split


@pytest.fixture
def run(command, small):
    """`cdmf run ratings.csv ... --json`, parsed."""
    small.ratings.to_csv("ratings.csv", index=False)

    def run(*args, data="ratings.csv"):
        result = command("run", data, *args, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


def test_without_data_it_trains_on_the_sample_and_says_so(command):
    result = command("run")
    assert "synthetic" in result.stderr and "Running in this process" in result.stderr
    assert all(word in result.stdout for word in ("synthetic", "Community", "RMSE", "training"))
    assert len(cdmf.load("runs/1").communities_) == 1200


def test_the_saved_model_is_refitted_on_all_ratings(run, small):
    summary = run()
    counts = [summary["data"][name] for name in ("ratings", "users", "items")]
    assert counts == [len(small.ratings), 240, 150]
    assert summary["metrics"]["n_test"] == len(small.ratings) // 10
    assert summary["metrics"]["rmse"] < summary["metrics"]["baseline"]["rmse"]
    saved, direct = cdmf.load(summary["model"]), cdmf.CDMF().fit(small.ratings)
    np.testing.assert_array_equal(saved.predict(1, range(150)), direct.predict(1, range(150)))


def test_folds_score_every_rating_once_and_holdout_0_none(run, small):
    assert run("--folds", 3)["metrics"]["n_test"] == len(small.ratings)
    assert run("--holdout", 0)["metrics"] == {"rmse": None, "mae": None, "n_test": 0}
    assert sorted(path.name for path in Path("runs").iterdir()) == ["1", "2"]


@pytest.mark.parametrize("overlaps", [False, True])
def test_test_rows_never_reach_the_scored_model(run, small, overlaps):
    train, test = split(small.ratings)
    test = pd.concat([test, pd.DataFrame({"user": [-1, 1], "item": [1, -1], "rating": 3})])
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    metrics = run("--test", "test.csv", data="ratings.csv" if overlaps else "train.csv")["metrics"]
    assert metrics["rmse"] == pytest.approx(model_rmse(cdmf.CDMF().fit(train), test), abs=1e-12)
    assert [metrics[f"n_{x}"] for x in ("test", "unknown_user", "unknown_item")] == [
        len(test),
        1,
        1,
    ]


def test_predict_answers_in_the_files_order_and_ids(run, command):
    folder = run("--holdout", 0)["model"]
    Path("pairs.csv").write_text("user,item\n9,4\n007,4\n9,4\n")
    table = pd.read_csv(io.StringIO(command("predict", folder, "pairs.csv").stdout), dtype={0: str})
    assert table["user"].tolist() == ["9", "007", "9"]
    assert table["known_user"].tolist() == [True, False, True]
    expected = cdmf.load(folder).predict([9, "007", 9], 4)
    np.testing.assert_allclose(table["rating"], expected, atol=1e-4)


def test_flags_win_over_the_config_file(run):
    Path("cdmf.toml").write_text("\ufeffrank = 8\nepochs = 3\nactive-share = 0.5\nfolds = 2\n")
    summary = run("--epochs", 2, "--holdout", 0)
    assert [summary["settings"][name] for name in ("rank", "epochs", "active_share")] == [8, 2, 0.5]
    assert summary["metrics"]["n_test"] == 0


def test_paths_in_a_config_file_start_from_its_folder(command, small):
    Path("project").mkdir()
    small.ratings.to_csv("project/mine.csv", index=False)
    Path("project/settings.toml").write_text('data = "mine.csv"\nout = "model"\nholdout = 0\n')
    assert command("run", "--config", "project/settings.toml").exit_code == 0
    assert len(cdmf.load("project/model").communities_) == 240


@pytest.mark.parametrize(
    ("config", "args", "message"),
    [
        ("rnak = 3", [], "Did you mean 'rank'"),
        ("rank = ", [], "Cannot use the config file cdmf.toml"),
        ('rank = "many"', [], "rank must be a whole number"),
        ("", ["--config", "absent.toml"], "absent.toml"),
        ("", ["--folds", 2, "--holdout", 0.2], "Choose one of"),
        ("", ["--step", 50], "Lower the step"),
        ("", ["--out", "cdmf.toml"], "is a file"),
    ],
)
def test_bad_usage_exits_with_2_and_leaves_nothing(command, config, args, message):
    Path("cdmf.toml").write_text(config)
    result = command("run", *args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr and "nan" not in result.stderr.lower().split()
    assert [path.name for path in Path().iterdir()] == ["cdmf.toml"]


def test_an_earlier_run_is_kept_unless_asked(run, command):
    run("--out", "model", "--holdout", 0)
    assert command("run", "ratings.csv", "--out", "model", "--seed", 1).exit_code == 2
    assert cdmf.load("model").settings_["seed"] == 0
    run("--out", "model", "--holdout", 0, "--seed", 1, "--overwrite")
    assert cdmf.load("model").settings_["seed"] == 1


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "cdmf", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout and "click" in result.stderr
    assert not [name for name in ("numpy", "pandas", "numba", " ray") if name in result.stderr]
