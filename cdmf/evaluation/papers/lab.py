"""What every paper's experiments share."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.evaluation.compare import summarised
from cdmf.evaluation.options import EvaluationOptions
from cdmf.evaluation.splits import Split, splits
from cdmf.evaluation.trials import Detail, run_trials
from cdmf.settings import Settings
from cdmf.training.engines.base import Engine


class Chart(NamedTuple):
    """Each column against the index."""

    table: pd.DataFrame
    ylabel: str
    logarithmic: bool = False  # the index's axis


class Exhibit(NamedTuple):
    """One table or figure of a paper."""

    name: str  # of its files
    title: str
    table: pd.DataFrame
    paper: str  # what the paper says of it
    chart: Chart | None = None


@dataclasses.dataclass(frozen=True)
class Lab:
    ratings: Ratings
    items: pd.DataFrame | None
    engine: Engine
    seed: int
    quick: bool

    def splits(self, **scoring: Any) -> Iterator[Split]:
        return splits(self.ratings, None, EvaluationOptions(**scoring), self.seed)

    def compare(
        self,
        trials: Mapping[Any, dict[str, Any]],
        on: Iterable[Split],
        detail: Detail | None = None,
    ) -> pd.DataFrame:
        """A comparison's table, indexed by the trials' names, with the last split's `detail`."""
        settings = [Settings(seed=self.seed, **trial) for trial in trials.values()]
        outcomes = run_trials(settings, on, self.items, self.engine, detail=detail)
        table = summarised(outcomes)
        table["detail"] = pd.Series(
            [each.detail for each in outcomes[-len(trials) :]], dtype=object
        )
        return table.set_axis(pd.Index(list(trials)))


Experiment = Callable[[Lab], Iterator[Exhibit]]


def beside(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Each of our columns, followed by the paper's if it has one."""
    columns = {}
    for name in ours:
        columns[name] = ours[name]
        if name in published:
            columns[f"published {name}"] = published[name].reindex(ours.index)
    return pd.DataFrame(columns)
