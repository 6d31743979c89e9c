from pathlib import Path

import pandas as pd
import pytest

import cdmf


@pytest.fixture
def reproduce(command):
    sample = cdmf.sample(users=90, items=60)
    sample.ratings.to_parquet("ratings.parquet")
    sample.items.to_parquet("items.parquet")

    def run(paper, *flags):
        inputs = "ratings.parquet", "--items", "items.parquet"
        return command("reproduce", paper, *inputs, "--quick", "--out", "out", *flags)

    return run


def written(suffix):
    return {path.stem for path in Path("out").glob(f"*.{suffix}")}


def test_cdmf(reproduce):
    result = reproduce("cdmf")
    assert result.exit_code == 0, result.output
    assert written("png") == {"epochs", "rank", "step", "active-share"}
    assert written("csv") == written("png") | {"time", "errors", "precision", "recall"}
    errors = pd.read_csv("out/errors.csv", index_col="method")
    assert errors["rmse"].nunique() == 7
    assert errors["published rmse"].count() == 4
    assert f"{errors['rmse']['CDMF']:.4f} (0.8499)" in result.stdout


def test_qgscd(reproduce):
    result = reproduce("qgscd")
    assert result.exit_code == 0, result.output
    assert written("png") == {"alpha", "loss", "training", "errors", "activity", "iterations"}
    by_alpha = pd.read_csv("out/alpha.csv", index_col="alpha")
    assert by_alpha["published rmse"][2.5] == 0.9372
    assert pd.read_csv("out/iterations.csv")["alpha 2.5"].iloc[-1] == by_alpha["rmse"][2.5]
    assert pd.read_csv("out/errors.csv")["share"].sum() == pytest.approx(1)


def test_pmf(reproduce):
    result = reproduce("pmf", "--only", "sparsity,rank,neighbours, penalty,time")
    assert result.exit_code == 0, result.output
    assert written("png") == {"penalty", "rank", "neighbours", "sparsity"}
    more, fewer = pd.read_csv("out/sparsity.csv")["training ratings"]
    assert fewer / more == pytest.approx(5 / 8, abs=0.01)
    by_count = pd.read_csv("out/neighbours.csv")
    assert by_count["PMF"].nunique() == 1 < by_count["user, cosine"].nunique()


def test_an_unknown_experiment_lists_the_known(reproduce):
    result = reproduce("qgscd", "--only", "alpah")
    assert result.exit_code == 2 and "alpha, iterations" in result.stderr
