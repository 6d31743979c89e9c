"""The PMF paper's section 3.4: ML-100K, 90/10. Its figures are missing, so only claims remain."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cdmf.evaluation.papers.lab import Chart, Exhibit, Experiment, Lab
from cdmf.evaluation.splits import Split
from cdmf.seeds import stream

_PMF: dict[str, Any] = {"preset": "paper-pmf"}
_NEIGHBOURS: dict[str, dict[str, Any]] = {
    f"{side}, {similarity}": {"solver": f"{side}-knn", "similarity": similarity, "shrinkage": 0}
    for side in ("user", "item")
    for similarity in ("pearson", "cosine")
}
# Not the paper's, but stronger: the neighbourhood models as cdmf runs them by default.
_NEIGHBOURS |= {f"{side}, shrunk": {"solver": f"{side}-knn"} for side in ("user", "item")}
_METHODS = {"PMF": _PMF} | _NEIGHBOURS


def _points(lab: Lab, *values: Any) -> tuple[Any, ...]:
    return values[::2] if lab.quick else values


def _rmse(lab: Lab, trials: dict[Any, dict[str, Any]]) -> pd.Series:
    return lab.compare(trials, lab.splits(holdout=0.1))["rmse"]


def penalty(lab: Lab) -> Iterator[Exhibit]:
    values = _points(lab, 0.01, 0.02, 0.05, 0.075, 0.1, 0.15, 0.2)
    rmse = _rmse(lab, {value: _PMF | {"penalty": value} for value in values})
    table = rmse.rename_axis("penalty").to_frame()
    claim = "It is least from 0.05 to 0.1."
    yield Exhibit("penalty", "Figure 1: RMSE by penalty", table, claim, Chart(table, "Test RMSE"))


def rank(lab: Lab) -> Iterator[Exhibit]:
    trials = {
        (factors, epochs): _PMF | {"rank": factors, "epochs": epochs}
        for factors in (2, 5, 10, 15, 20)
        for epochs in _points(lab, 10, 20, 30, 40, 50)
    }
    table = _rmse(lab, trials).unstack().rename_axis("rank").add_suffix(" epochs")
    yield Exhibit(
        "rank",
        "Figure 2: RMSE by rank and epochs",
        table,
        "It falls slightly with more epochs, and is least at rank 5.",
        Chart(table, "Test RMSE"),
    )


def neighbours(lab: Lab) -> Iterator[Exhibit]:
    trials = {
        (count, name): method if name == "PMF" else method | {"neighbours": count}
        for count in _points(lab, 10, 20, 30, 40, 50)
        for name, method in _METHODS.items()
    }
    table = _rmse(lab, trials).unstack()[list(_METHODS)].rename_axis("count")
    yield Exhibit(
        "neighbours",
        "Figure 3: RMSE by the count of neighbours",
        table,
        "PMF is best, then item-based, then user-based; more neighbours make those two worse.",
        Chart(table, "Test RMSE"),
    )


def sparsity(lab: Lab) -> Iterator[Exhibit]:
    """The paper cuts its 90,000 training ratings to 80,000, and so on to 50,000."""
    rows = {}
    for train, test in lab.splits(holdout=0.1):
        luck = stream(lab.seed, "sparsity").permutation(len(train))
        for ninths in (8, 5) if lab.quick else (8, 7, 6, 5):
            thinned = train.subset(luck < len(train) * ninths // 9)
            rows[len(thinned)] = lab.compare(_METHODS, [Split(thinned, test)])["rmse"]
    table = pd.DataFrame(rows).T.rename_axis("training ratings")
    yield Exhibit(
        "sparsity",
        "Figure 4: RMSE with fewer training ratings",
        table,
        "PMF is best at every size.",
        Chart(table, "Test RMSE"),
    )


def time(lab: Lab) -> Iterator[Exhibit]:
    trials = {name: _METHODS[name] for name in ("PMF", "user, pearson", "item, pearson")}
    table = lab.compare(trials, lab.splits(holdout=0.1))[["rmse", "seconds"]]
    table = table.assign(ratio=table["seconds"] / table["seconds"]["PMF"])
    yield Exhibit(
        "time",
        "Table 1: seconds to fit and predict",
        table.assign(**{"published ratio": [1, 100, 125]}).rename_axis("method"),
        "The published ratios are for ML-1M.",
    )


EXPERIMENTS: dict[str, Experiment] = {
    each.__name__: each for each in (penalty, rank, neighbours, sparsity, time)
}
