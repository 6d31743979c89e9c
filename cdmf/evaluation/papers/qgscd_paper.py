"""The QG-SCD paper's section 4: ml-latest-small, 90/10."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd

from cdmf.evaluation.papers.lab import Chart, Exhibit, Experiment, Lab, beside
from cdmf.model.fitted import Fitted
from cdmf.settings import PRESETS
from cdmf.solvers.qgscd.solver import TagFactors

_PRESET = "paper-qgscd"
_QUICK_ITERATIONS = 900
_ERROR_EDGES = (0.5, 1.0, 1.5, 2.0)
_ACTIVITY_EDGES = (1, 50, 100, 200, 500)

PUBLISHED = pd.DataFrame(  # table 4.5
    {
        "train_rmse": (0.9664, 0.7636, 0.7274, 0.7149, 0.7106, 0.7100, 0.7096),
        "rmse": (1.1397, 0.9753, 0.9438, 0.9416, 0.9375, 0.9372, 0.9402),
        "loss": (60973, 44365, 41780, 40890, 40619, 40618, 40611),
        "seconds": (418, 398, 395, 414, 411, 427, 429),
    },
    pd.Index([0, 0.5, 1, 1.5, 2, 2.5, 3], name="alpha"),
)
PUBLISHED_ERRORS = pd.DataFrame(  # table 4.6
    {"share": (0.46, 0.29, 0.15, 0.059, 0.041)},
    pd.Index(["to 0.5", "to 1", "to 1.5", "to 2", "over 2"], name="absolute error"),
)


def _detail(fitted: Fitted, rows: pd.DataFrame) -> dict[str, Any]:
    losses = cast(TagFactors, fitted.parts[0].predictor).losses
    return {"loss": losses, "rmse": fitted.history, "rows": rows[["error", "activity"]]}


def _iterations(lab: Lab) -> int:
    return _QUICK_ITERATIONS if lab.quick else PRESETS[_PRESET]["epochs"]


def alphas(lab: Lab) -> Iterator[Exhibit]:
    common = {"preset": _PRESET, "epochs": _iterations(lab)}
    trials = {alpha: common | {"alpha": alpha} for alpha in PUBLISHED.index}
    ours = lab.compare(trials, lab.splits(holdout=0.1), _detail).rename_axis("alpha")
    details = ours["detail"].dropna()
    losses, errors = _curves(details, "loss", 0), _curves(details, "rmse", 1)
    ours["loss"] = details.map(lambda detail: round(detail["loss"][-1]))
    table = beside(ours[["train_rmse", "rmse"]], PUBLISHED)
    yield Exhibit(
        "alpha",
        "Table 4.5 and figure 4.4: RMSE by alpha",
        table,
        "Test RMSE is least at 2.5, and 17.8% below uniform sampling's. The published figures are "
        "for ml-latest-small, after 9,000 iterations.",
        Chart(table, "RMSE"),
    )
    halved = details.map(lambda detail: _first(detail["loss"] <= detail["loss"][0] / 2))
    yield Exhibit(
        "loss",
        "Table 4.5 and figure 4.1: the loss",
        beside(ours[["loss", "seconds"]], PUBLISHED).assign(iterations_to_halve=halved),
        "The loss halves about five times sooner at alpha 3 than at 0.",
        Chart(losses, "Loss", logarithmic=True),
    )
    yield Exhibit(
        "training",
        "Figure 4.3: training RMSE by iteration",
        errors.iloc[np.unique(np.linspace(0, len(errors) - 1, 10).astype(int))],
        "From alpha 1.5 up, the curves meet after about 2,000 iterations.",
        Chart(errors, "Training RMSE"),
    )
    chosen = details.get(PRESETS[_PRESET]["alpha"])
    if chosen:
        yield from _error_analysis(chosen["rows"])


def _curves(details: pd.Series, name: str, first: int) -> pd.DataFrame:
    curves = {f"alpha {alpha:g}": pd.Series(detail[name]) for alpha, detail in details.items()}
    table = pd.DataFrame(curves)
    return table.set_axis(pd.Index(table.index + first, name="iteration")).loc[1:]


def _first(reached: np.ndarray) -> float:
    return int(reached.argmax()) if reached.any() else np.nan


def _error_analysis(rows: pd.DataFrame) -> Iterator[Exhibit]:
    bins = np.searchsorted(_ERROR_EDGES, rows["error"].abs())
    shares = np.bincount(bins, minlength=len(PUBLISHED_ERRORS)) / len(rows)
    table = beside(pd.DataFrame({"share": shares}, PUBLISHED_ERRORS.index), PUBLISHED_ERRORS)
    yield Exhibit(
        "errors",
        "Table 4.6: absolute errors at alpha 2.5",
        table,
        "Three quarters are within one star.",
        Chart(table, "Share of test ratings"),
    )
    names = [f"{least}+" for least in _ACTIVITY_EDGES]
    bands = pd.cut(rows["activity"], [*_ACTIVITY_EDGES, np.inf], right=False, labels=names)
    squares = (rows["error"] ** 2).groupby(bands.rename("user's training ratings"))
    table = pd.DataFrame({"test ratings": squares.size(), "rmse": squares.mean() ** 0.5})
    yield Exhibit(
        "activity",
        "Section 4.4: RMSE by the user's activity",
        table,
        "Users with 46, 235 and 948 ratings have an RMSE of 1.11, 0.87 and 0.65.",
        Chart(table[["rmse"]], "Test RMSE"),
    )


def iterations(lab: Lab) -> Iterator[Exhibit]:
    """A shorter run is the start of a longer one, so these are points of one curve."""
    trials = {
        (_iterations(lab) // share, f"alpha {alpha:g}"): {
            "preset": _PRESET,
            "epochs": _iterations(lab) // share,
            "alpha": alpha,
        }
        for share in (36, 18, 9, 3, 1)
        for alpha in (0, 1, 2.5)
    }
    ours = lab.compare(trials, lab.splits(holdout=0.1))
    table = ours["rmse"].unstack().rename_axis("iteration")
    yield Exhibit(
        "iterations",
        "Section 4.3.2: test RMSE by iteration",
        table,
        "It keeps falling, and sooner with a larger alpha.",
        Chart(table, "Test RMSE"),
    )


EXPERIMENTS: dict[str, Experiment] = {"alpha": alphas, "iterations": iterations}
