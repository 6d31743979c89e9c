"""Comparing solvers, or any settings, on the same folds."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import pandas as pd

from cdmf.data.ratings import Ratings
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.items import companion_items, read_items
from cdmf.data.reading.ratings import rating_table, read_ratings
from cdmf.errors import DivergedError
from cdmf.evaluation.options import EvaluationOptions
from cdmf.evaluation.splits import splits
from cdmf.evaluation.trial_options import TrialOptions, grid_trials
from cdmf.evaluation.trials import Outcome, run_trials, sampled_users
from cdmf.options import refuse_unknown
from cdmf.settings import SOLVERS, Settings
from cdmf.training.engines.base import Engine
from cdmf.training.engines.choose import open_engine
from cdmf.training.resources import Resources

log = logging.getLogger(__name__)

USUAL_FOLDS = 5


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """Both tables start with the settings that vary. A trial that diverged has no figures."""

    table: pd.DataFrame  # a row for each trial: means over the folds, and their spread
    folds: pd.DataFrame  # a row for each trial and fold
    varied: list[str]
    best: dict[str, Any]  # the settings with the least mean RMSE, as keywords of `CDMF`

    @classmethod
    def of(cls, trials: Sequence[Settings], outcomes: Sequence[Outcome]) -> Self:
        asked = pd.DataFrame([vars(trial) for trial in trials], dtype=object)
        varied = [name for name in asked if asked[name].nunique(dropna=False) > 1] or ["solver"]
        if varied == ["solver"]:
            asked["solver"] = [trial.with_preset().solver for trial in trials]
        settings = asked[varied].convert_dtypes()
        table, scores = settings.join(summarised(outcomes)), _scores(outcomes)
        scores.insert(0, "fold", [outcome.fold + 1 for outcome in outcomes])
        for trial in table.index[table["rmse"].isna()]:
            log.warning(f"Trial {trial + 1} diverged, so it has no figures. Lower its step.")
        folds = settings.join(scores).reset_index(drop=True)
        return cls(table, folds, varied, trials[int(table["rmse"].argmin())].given())

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.4f}".format)

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False, float_format="{:.4f}".format)


def _scores(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    return pd.DataFrame([each.metrics for each in outcomes], [each.trial for each in outcomes])


def summarised(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """A row for each trial: its means over the folds, and their spread."""
    by_trial = _scores(outcomes).groupby(level=0)
    table = by_trial.mean(skipna=False)
    if "rmse" not in table or table["rmse"].isna().all():
        raise DivergedError("Training diverged in every trial. Lower the step (--step).")
    for name in ("rmse", "mae"):
        table.insert(list(table).index(name) + 1, f"{name}_std", by_trial[name].std(skipna=False))
    return table.assign(seconds_max=by_trial["seconds"].max(skipna=False))


def compare(
    ratings: Any,
    items: Any = None,
    *,
    trials: Iterable[Mapping[str, Any]] | None = None,
    test: Any = None,
    **settings: Any,
) -> Comparison:
    """Fit and score every combination of the settings that are given as lists.

        compare(ratings, solver=["fpsg", "pmf"], rank=[16, 64], folds=5)

    `trials` lists groups of settings, each of which is combined with the others. With nothing to
    vary and no solver named, every solver is tried. Further keywords are `folds` (5), `holdout`,
    `sample_users`, `liked`, `threads` and `ray`. `test` holds ratings to score on instead.
    """
    groups = Settings, EvaluationOptions, TrialOptions, Resources
    refuse_unknown(settings, [name for group in groups for name in group.names()])
    scoring = EvaluationOptions.pick(settings | {"test": None if test is None else "given"})
    options, resources = TrialOptions.pick(settings), Resources.pick(settings)
    encoded = Ratings.from_table(rating_table(ratings, ReadOptions()))
    items = companion_items(ratings) if items is None else items
    details = None if items is None else read_items(items)
    held_out = None if test is None else read_ratings(test)
    planned = planned_trials(settings, details, trials)
    with open_engine(resources) as engine:
        return compare_trials(planned, encoded, details, held_out, scoring, options, engine)


def planned_trials(
    values: Mapping[str, Any],
    items: pd.DataFrame | None,
    groups: Iterable[Mapping[str, Any]] | None = None,
) -> list[Settings]:
    """The grid of the settings among `values`, once for each group."""
    shared = {name: values[name] for name in Settings.names() if name in values}
    trials = [trial for group in groups or [{}] for trial in grid_trials({**shared, **group})]
    if len(trials) > 1 or groups or trials[0].solver or trials[0].preset:
        return trials
    tagged = items is not None and items["tags"].explode().notna().any()
    return grid_trials(shared | {"solver": [name for name in SOLVERS if tagged or name != "qgscd"]})


def compare_trials(
    trials: Sequence[Settings],
    ratings: Ratings,
    items: pd.DataFrame | None,
    test: pd.DataFrame | None,
    scoring: EvaluationOptions,
    options: TrialOptions,
    engine: Engine,
) -> Comparison:
    """The first trial's seed chooses the users and the folds, which every trial then shares."""
    seed = trials[0].seed
    sample = sampled_users(ratings, options.sample_users, seed)
    if test is not None and sample is not ratings:
        test = test[sample.users.lookup(test["user"]) != sample.users.unknown]
    if scoring in (EvaluationOptions(), EvaluationOptions(split="random")):
        scoring = EvaluationOptions(folds=USUAL_FOLDS)
    shared = (split for split in splits(sample, test, scoring, seed) if len(split.test))
    return Comparison.of(trials, run_trials(trials, shared, items, engine, options.liked))
