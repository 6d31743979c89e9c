"""The CDMF paper's section 4: 3,000 random users, five folds."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from cdmf.evaluation.papers.lab import Chart, Exhibit, Experiment, Lab, beside
from cdmf.evaluation.trials import sampled_users

USERS, FOLDS = 3000, 5
_QUICK_EPOCHS = 100

# Tables 4, 5, 7 and 8, for its sample of MovieLens 25M. Table 9, of recall, is misprinted.
PUBLISHED = pd.DataFrame.from_dict(
    {
        "LIBMF": (0.6403, 0.8521, 0.7050, 0.8336, 0.8238, 120),
        "PMF": (0.6628, 0.8720, 0.7107, 0.8466, 0.8317, 540),
        "SVD++": (0.6450, 0.8562, 0.7171, 0.8472, 0.8303, 9000),
        "CDMF": (0.6388, 0.8499, 0.7174, 0.8383, 0.8254, 27),
    },
    orient="index",
    columns=["mae", "rmse", "accuracy", "precision@5", "precision@10", "seconds"],
)


def _sampled(lab: Lab) -> tuple[Lab, dict[str, Any]]:
    """The paper's sample of users, and its method's settings."""
    method = {"preset": "paper-cdmf", "epochs": _QUICK_EPOCHS if lab.quick else None}
    return dataclasses.replace(lab, ratings=sampled_users(lab.ratings, USERS, lab.seed)), method


def methods(lab: Lab) -> Iterator[Exhibit]:
    lab, cdmf = _sampled(lab)
    trials: dict[str, dict[str, Any]] = {
        "LIBMF": cdmf | {"communities": 1, "network_users": 1},  # it has no use for a network
        "PMF": {"preset": "paper-pmf"},
        "SVD++": {"solver": "svdpp"},
        "CDMF": cdmf,
        "CDMF, uncompensated": cdmf | {"compensation": "none"},
        "CDMF, shared": cdmf | {"compensation": "shared"},
        "cdmf's default": {},
    }
    on = lab.splits(holdout=1 / FOLDS) if lab.quick else lab.splits(folds=FOLDS)
    ours = lab.compare(trials, on).rename_axis("method")
    ours = ours.assign(seconds=ours["seconds_max"]).rename(columns=lambda x: x.split("_in_")[0])

    def shown(*columns: str) -> pd.DataFrame:
        return beside(ours[list(columns)], PUBLISHED)

    yield Exhibit(
        "time",
        "Table 4: the slowest fold's seconds",
        shown("seconds"),
        "CDMF is the fastest. Here LIBMF is the same FPSG without communities, and PMF and SVD++ "
        "run their own, far fewer, epochs.",
    )
    yield Exhibit(
        "errors",
        "Table 5: MAE and RMSE",
        shown("mae", "rmse", "rmse_std"),
        "CDMF has the least error. The published figures are for 3,000 users of MovieLens 25M.",
    )
    yield Exhibit(
        "precision",
        "Tables 7 and 8: accuracy, and precision within test items",
        shown("accuracy", "precision@5", "precision@10"),
        "CDMF has the best accuracy, and better precision than LIBMF.",
    )
    yield Exhibit(
        "recall",
        "Table 9: recall within test items",
        shown("recall@5", "recall@10"),
        "Its figures repeat those of other tables, so none is shown.",
    )


def _sweep(
    figure: str, setting: str, values: tuple[float, ...], paper: str, lab: Lab
) -> Iterator[Exhibit]:
    lab, cdmf = _sampled(lab)
    if lab.quick:
        values = (10, 30, _QUICK_EPOCHS) if setting == "epochs" else values[::2]
    trials = {value: cdmf | {setting: value} for value in values}
    table = lab.compare(trials, lab.splits(holdout=1 / FOLDS))[["rmse", "mae"]].rename_axis(setting)
    chart = Chart(table, "Error", logarithmic=setting == "epochs")
    name = setting.replace("_", "-")
    yield Exhibit(name, f"Figure {figure}: error by {name.replace('-', ' ')}", table, paper, chart)


EXPERIMENTS: dict[str, Experiment] = {
    "methods": methods,
    "epochs": partial(
        _sweep, "4a", "epochs", (10, 30, 100, 300, 1000, 5000), "It falls until 5,000 iterations."
    ),
    "rank": partial(_sweep, "4b", "rank", (20, 35, 50), "It is steady from 20 to 50."),
    "step": partial(_sweep, "4c", "step", (0.005, 0.0075, 0.01), "It falls from 0.005 to 0.01."),
    "active-share": partial(
        _sweep, "4d", "active_share", (0.1, 0.25, 0.5), "RMSE rises slowly, and stays near 0.85."
    ),
}
