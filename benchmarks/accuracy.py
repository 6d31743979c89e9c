"""Test RMSE of the default model and `--preset accurate` on nine data sets, beside myFM.

python -m benchmarks.accuracy [myfm] [u1] [DATA_SET...]
"""

import sys

import numpy as np

import cdmf
from benchmarks.common import DATA_SETS, data_folder, load, model_rmse, rmse, show, split, timed


def ours(train, test, items=None):
    default = cdmf.CDMF().fit(train, items)
    seconds, accurate = timed(lambda: cdmf.CDMF(preset="accurate").fit(train, items))
    table, actual = accurate.predict_table(test["user"], test["item"]), test["rating"].to_numpy()
    return {
        "default": model_rmse(default, test),
        "accurate": rmse(table["rating"], actual),
        "90% intervals cover": np.mean((table["low"] <= actual) & (actual <= table["high"])),
        "accurate s": seconds,
    }


def myfm(train, test):
    """Bayesian matrix factorisation by 200 Gibbs sweeps. It has no threads to give."""
    from myfm import MyFMRegressor
    from sklearn.preprocessing import OneHotEncoder

    encoder = OneHotEncoder(handle_unknown="ignore").fit(train[["user", "item"]])
    pairs, asked = (encoder.transform(rows[["user", "item"]]) for rows in (train, test))
    model = MyFMRegressor(rank=32 if len(train) > 300_000 else 10)
    groups = [len(ids) for ids in encoder.categories_]
    ratings = train["rating"].to_numpy(float)
    seconds, _ = timed(
        lambda: model.fit(pairs, ratings, n_iter=200, n_kept_samples=195, group_shapes=groups)
    )
    predicted = np.clip(model.predict(asked), ratings.min(), ratings.max())
    return {"myFM": rmse(predicted, test["rating"]), "myFM s": seconds}


def measured(name, with_myfm):
    if name == "u1":  # ML-100K's own first split, with its genres
        folder = data_folder() / "ml-100k"
        train, test = (cdmf.read_ratings(folder / f"u1.{part}") for part in ("base", "test"))
        return ours(train, test, folder / "u.item")
    train, test = split(load(name))
    return ours(train, test) | (myfm(train, test) if with_myfm else {})


if __name__ == "__main__":
    names = [name for name in sys.argv[1:] if name != "myfm"] or [*DATA_SETS, "u1"]
    show("Test RMSE", [{"data": name} | measured(name, "myfm" in sys.argv) for name in names])
