"""The training loop, for every solver on every engine."""

import math
from collections.abc import Sequence

import numpy as np

from cdmf.errors import DivergedError
from cdmf.progress import report_progress
from cdmf.settings import Settings
from cdmf.solvers.base import Predictor, Problem
from cdmf.solvers.registry import SOLVER_CLASSES
from cdmf.training.engines.base import Engine
from cdmf.training.isolated import Isolated


def train(
    problem: Problem, workers: Sequence[np.ndarray], engine: Engine
) -> tuple[list[Predictor], np.ndarray]:
    """One predictor, or one for each isolated community; and each epoch's training RMSE.

    An isolated community's predictor has a row for each of its worker's users, then the unknown.
    """
    settings, unknown = problem.settings, problem.scores.shape[0] - 1
    kind = SOLVER_CLASSES[settings.solver]
    members = [
        np.append(users, unknown) if settings.isolated or worker == 0 else users
        for worker, users in enumerate(workers)
    ]
    solver = Isolated(kind, problem, members) if settings.isolated else kind(problem, members)
    ratings = sum(problem.user_counts[users].sum() for users in workers)
    history: list[float] = []
    try:
        engine.hire(len(members), solver.recipe)
        while len(history) < settings.epochs and not solver.converged:
            squared_error = solver.epoch(engine, len(history))
            if not math.isfinite(squared_error):
                raise _diverged(settings, len(history) + 1)
            history.append(problem.scale.unit * math.sqrt(squared_error / ratings))
            report_progress(
                f"Epoch {len(history)} of {settings.epochs}: training RMSE {history[-1]:.4f}"
            )
        learned = solver.finish(engine)
    finally:
        engine.dismiss()
    predictors = learned if isinstance(learned, list) else [learned]
    if not all(predictor.is_finite() for predictor in predictors):
        raise _diverged(settings, len(history))
    return predictors, np.array(history)


def _diverged(settings: Settings, epoch: int) -> DivergedError:
    return DivergedError(
        f"Training diverged in epoch {epoch}. Lower the step (--step), which was {settings.step:g}."
    )
