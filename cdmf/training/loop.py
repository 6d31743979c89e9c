"""The training loop, for every solver on every engine."""

import copy
import logging
import math
import time
from collections.abc import Sequence

import numpy as np

from cdmf.errors import DivergedError, TrainingError
from cdmf.progress import report_progress
from cdmf.settings import Settings
from cdmf.solvers.base import Predictor, Problem, Solver
from cdmf.solvers.registry import SOLVER_CLASSES
from cdmf.training.checkpoints import Snapshot, copy_into
from cdmf.training.engines.base import Engine, WorkerLost
from cdmf.training.isolated import Isolated
from cdmf.training.worker import GET_STATE, SET_STATE

log = logging.getLogger(__name__)

_MOST_LOSSES = 4  # in a row, with no new epoch between them


def train(
    problem: Problem, workers: Sequence[np.ndarray], engine: Engine
) -> tuple[list[Predictor], np.ndarray]:
    """One predictor, or one for each isolated community; and each epoch's training RMSE.

    An isolated community's predictor has a row for each of its worker's users, then the unknown.
    """
    if engine.checkpoints:
        engine.checkpoints.next_fit()
    furthest = losses = 0
    while True:
        history: list[float] = []
        try:
            predictors = _attempt(problem, workers, engine, history)
            break
        except WorkerLost as lost:
            losses = 1 if len(history) > furthest else losses + 1
            furthest = max(furthest, len(history))
            if losses == _MOST_LOSSES:
                raise TrainingError(f"Gave up after {losses} tries. {lost}") from lost
            log.warning(f"{lost.summary} Rebuilding the workers.")
        finally:
            engine.dismiss()
    if not all(predictor.is_finite() for predictor in predictors):
        raise _diverged(problem.settings, len(history))
    return predictors, np.array(history)


def _attempt(
    problem: Problem, workers: Sequence[np.ndarray], engine: Engine, history: list[float]
) -> list[Predictor]:
    """With new workers, from the last checkpoint or else the start. Fills `history` as it goes."""
    settings, checkpoints = problem.settings, engine.checkpoints
    ratings = sum(problem.user_counts[users].sum() for users in workers)
    solver = _new_solver(problem, workers)
    engine.hire(len(workers), solver.recipe)
    history += _restore(solver, engine)

    def is_done() -> bool:
        return len(history) >= settings.epochs or solver.converged

    def snapshot() -> Snapshot:
        return Snapshot(history.copy(), copy.deepcopy(solver.state), engine.each(GET_STATE))

    while not is_done():
        began = time.perf_counter()
        squared_error = solver.epoch(engine, len(history))
        if not math.isfinite(squared_error):
            raise _diverged(settings, len(history) + 1)
        history.append(problem.scale.unit * math.sqrt(squared_error / ratings))
        if checkpoints:
            checkpoints.after_epoch(time.perf_counter() - began, is_done(), snapshot)
        report_progress(
            f"Epoch {len(history)} of {settings.epochs}: training RMSE {history[-1]:.4f}"
        )
    learned = solver.finish(engine)
    return learned if isinstance(learned, list) else [learned]


def _new_solver(problem: Problem, workers: Sequence[np.ndarray]) -> Solver | Isolated:
    settings, unknown = problem.settings, problem.scores.shape[0] - 1
    kind = SOLVER_CLASSES[settings.solver]
    members = [
        np.append(users, unknown) if settings.isolated or worker == 0 else users
        for worker, users in enumerate(workers)
    ]
    return Isolated(kind, problem, members) if settings.isolated else kind(problem, members)


def _restore(solver: Solver | Isolated, engine: Engine) -> list[float]:
    """Put the last checkpoint, if any, into the solver and its workers; return its history."""
    if not engine.checkpoints or not (saved := engine.checkpoints.latest()):
        return []
    log.info(f"Going on from the checkpoint after epoch {len(saved.history)}.")
    copy_into(solver.state, saved.solver)
    engine.gather([engine.submit(n, SET_STATE, state) for n, state in enumerate(saved.learners)])
    return saved.history


def _diverged(settings: Settings, epoch: int) -> DivergedError:
    return DivergedError(
        f"Training diverged in epoch {epoch}. Lower the step (--step), which was {settings.step:g}."
    )
