"""PMF's inner loop."""

from typing import NamedTuple

import numpy as np

from cdmf.compiled import kernel
from cdmf.solvers.fpsg.grid import LOOKAHEAD, Entries
from cdmf.vectors import Width, load, prefetch, store, total, zeros

# A row's gradients in a batch add up. Past this many the sum is scaled down, lest it diverge.
FULL_WEIGHT_RATINGS = 100


class Rows(NamedTuple):
    """Users or items: tables of one shape, and a count for each row."""

    factors: np.ndarray
    velocity: np.ndarray
    gradient: np.ndarray  # zeros between batches
    counts: np.ndarray  # ratings in the batch; zeros between batches


class Rule(NamedTuple):
    step: float
    penalty: float
    momentum: float
    batch: float  # ratings, within one block


@kernel
def sweep(
    entries: Entries,
    blocks: np.ndarray,
    users: Rows,
    items: Rows,
    rule: Rule,
    squared_errors: np.ndarray,
    width: Width,
) -> None:
    """Cut each block into equal batches, and take one step for each."""
    ahead = np.uint64(LOOKAHEAD)
    for block in range(len(blocks)):
        start, size = np.int64(blocks[block, 0]), np.int64(blocks[block, 1] - blocks[block, 0])
        batches = max(1, round(size / rule.batch))
        squared = 0.0
        for batch in range(batches):
            first = np.uint64(start + size * batch // batches)
            last = np.uint64(start + size * (batch + 1) // batches)
            for at in range(first, last):
                prefetch(users.factors, entries.users[at + ahead], width)
                prefetch(items.factors, entries.items[at + ahead], width)
                user, item = entries.users[at], entries.items[at]
                p, q = load(users.factors, user, width), load(items.factors, item, width)
                error = total(p * q) - entries.scores[at]
                squared += error * error
                store(users.gradient, user, load(users.gradient, user, width) + error * q)
                store(items.gradient, item, load(items.gradient, item, width) + error * p)
                users.counts[user] += 1
                items.counts[item] += 1
            _step(users, entries.users[first:last], rule, width)
            _step(items, entries.items[first:last], rule, width)
        squared_errors[block] = squared


@kernel
def _step(rows: Rows, touched: np.ndarray, rule: Rule, width: Width) -> None:
    """v = momentum v + step (gradient + count penalty x);  x -= v"""
    for row in touched:
        count = rows.counts[row]
        if count > 0:
            x = load(rows.factors, row, width)
            gradient = load(rows.gradient, row, width) + count * rule.penalty * x
            step = rule.step * min(1.0, FULL_WEIGHT_RATINGS / count)
            velocity = rule.momentum * load(rows.velocity, row, width) + step * gradient
            store(rows.factors, row, x - velocity)
            store(rows.velocity, row, velocity)
            store(rows.gradient, row, zeros(width))
            rows.counts[row] = 0
