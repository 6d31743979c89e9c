"""FPSG's inner loops."""

from typing import NamedTuple

import numpy as np

from cdmf.compiled import kernel
from cdmf.solvers.fpsg.grid import LOOKAHEAD, Entries
from cdmf.vectors import Width, load, prefetch, store, total

# The columns of Rows.scalars. They sit together so that an update finds them in one cache line.
BIAS, BIAS_STEP, STEP, KEEP = range(4)


class Rows(NamedTuple):
    """Users or items, as a sweep needs them."""

    factors: np.ndarray  # a table
    scalars: np.ndarray  # rows x 4; KEEP is 1 - step * penalty


@kernel
def sweep(
    entries: Entries,
    blocks: np.ndarray,
    users: Rows,
    items: Rows,
    limits: np.ndarray,
    squared_errors: np.ndarray,
    width: Width,
) -> None:
    """For each rating: e = r - b_u - b_i - p.q;  p += h_u (e q - penalty p);  b_u += g_u e.

    To overshoot a rating that is at one of the `limits` is no error, as predictions are clipped.
    """
    low, high, zero, endless = limits[0], limits[1], np.float32(0), np.float32(np.inf)
    ahead, four = np.uint64(LOOKAHEAD), np.uint64(4)
    bias, bias_step, step, keep = (
        np.uint64(BIAS),
        np.uint64(BIAS_STEP),
        np.uint64(STEP),
        np.uint64(KEEP),
    )
    of_user, of_item = users.scalars.reshape(-1), items.scalars.reshape(-1)
    for block in range(len(blocks)):
        squared = 0.0
        for at in range(blocks[block, 0], blocks[block, 1]):
            prefetch(users.factors, entries.users[at + ahead], width)
            prefetch(items.factors, entries.items[at + ahead], width)
            user, item = entries.users[at], entries.items[at]
            u, i = four * user, four * item
            p, q = load(users.factors, user, width), load(items.factors, item, width)
            score = entries.scores[at]
            least, most = zero if score >= high else -endless, zero if score <= low else endless
            error = score - of_user[u + bias] - of_item[i + bias] - total(p * q)
            error = least if error < least else error
            error = most if error > most else error
            squared += error * error
            store(users.factors, user, of_user[u + keep] * p + (of_user[u + step] * error) * q)
            store(items.factors, item, of_item[i + keep] * q + (of_item[i + step] * error) * p)
            of_user[u + bias] += of_user[u + bias_step] * error
            of_item[i + bias] += of_item[i + bias_step] * error
        squared_errors[block] = squared
