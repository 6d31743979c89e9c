"""The blend: score = max(exposure, TINY) * exp(LIKING * z).

z is the unclipped predicted rating, in standard deviations from the mean. By predicted rating
alone, obscure items that their few raters loved would head every list.
"""

import numpy as np

from cdmf.model.exposure import Exposure
from cdmf.model.fitted import Fitted
from cdmf.model.selection import BLOCK, LARGEST_LOG, TINY, Askers, Shelf
from cdmf.solvers.factors import Factors
from cdmf.vectors import as_table

LIKING = 0.5


def blended(fitted: Fitted, exposures: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """From a predictor's scores."""
    offset, slope = _line(fitted)
    return np.maximum(exposures, TINY) * np.exp(
        np.clip(offset + slope * scores, -LARGEST_LOG, LARGEST_LOG)
    )


def shelf_of(fitted: Fitted, factors: Factors, exposure: Exposure) -> Shelf:
    """The items' half of the blend, arranged for `select_blended`."""
    biases, rows = factors.items_without_blanks()
    boosts = np.column_stack([rows, biases]) * np.float32(_line(fitted)[1])
    lifts = np.exp(boosts[:, -1], dtype=np.float64)
    reach, lengths = _lengths(exposure.items) * lifts, _lengths(boosts[:, :-1])
    order = np.argsort(-reach, kind="stable").astype(np.int32)
    filler = np.full(-len(order) % BLOCK, len(order) - 1, np.int32)
    codes = np.append(order, filler).reshape(-1, BLOCK)
    tables = (x[codes].transpose(0, 2, 1).reshape(-1, BLOCK) for x in (exposure.items, boosts))
    bounds = (values[codes].max(axis=1) for values in (reach, TINY * lifts, lengths))
    return Shelf(codes, *map(as_table, tables), *bounds)


def askers_of(fitted: Fitted, factors: Factors, rows: np.ndarray, profiles: np.ndarray) -> Askers:
    """The users' half, for these rows of `factors`."""
    offset, slope = _line(fitted)
    tastes = np.ones((len(rows), factors.user_factors.shape[1] + 1), np.float32)
    tastes[:, :-1] = factors.user_factors[rows]
    return Askers(profiles, tastes, offset + slope * factors.user_biases[rows].astype(np.float64))


def _line(fitted: Fitted) -> tuple[float, float]:
    """LIKING * z = offset + slope * the predictor's score"""
    scale, standard = fitted.scale, fitted.standard
    return (
        LIKING * (scale.origin - standard.origin) / standard.unit,
        LIKING * scale.unit / standard.unit,
    )


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows), dtype=np.float64)
