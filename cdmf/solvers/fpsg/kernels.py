"""FPSG's inner loops."""

from typing import NamedTuple

import numpy as np

from cdmf.compiled import kernel
from cdmf.solvers.fpsg.grid import LOOKAHEAD, Entries
from cdmf.vectors import LINE, Width, load, prefetch, store, total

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
    squared_errors: np.ndarray,
    width: Width,
) -> None:
    """For each rating: e = r - b_u - b_i - p.q;  p += h_u (e q - penalty p);  b_u += g_u e.

    The next rating's p.q is started before this one's rows are stored, so that the CPU has work
    while it waits for a sum. It is taken again if the two share a row, which keeps the order exact.
    """
    one, four, ahead = np.uint64(1), np.uint64(4), np.uint64(LOOKAHEAD)
    bias, bias_step = np.uint64(BIAS), np.uint64(BIAS_STEP)
    step, keep, lines = np.uint64(STEP), np.uint64(KEEP), np.uint64(len(width))
    p, of_user = users.factors, users.scalars.reshape(-1)
    q, of_item = items.factors, items.scalars.reshape(-1)
    for block in range(len(blocks)):
        squared, product, stale = 0.0, np.float32(0), True
        first, end = blocks[block, 0], blocks[block, 1]
        for at in range(first, end):
            prefetch(p, entries.users[at + ahead], width)
            prefetch(q, entries.items[at + ahead], width)
            user, item = entries.users[at], entries.items[at]
            if stale:
                product = total(load(p, user, width) * load(q, item, width))
            u, i = four * user, four * item
            error = entries.scores[at] - of_user[u + bias] - of_item[i + bias] - product
            squared += error * error

            following = min(at + one, end - one)
            next_user, next_item = entries.users[following], entries.items[following]
            product = total(load(p, next_user, width) * load(q, next_item, width))
            stale = (next_user == user) | (next_item == item)

            user_keep, user_move = of_user[u + keep], of_user[u + step] * error
            item_keep, item_move = of_item[i + keep], of_item[i + step] * error
            for line in range(lines):  # whole rows would not fit in the registers
                a, b = lines * user + line, lines * item + line
                p_line, q_line = load(p, a, LINE), load(q, b, LINE)
                store(p, a, user_keep * p_line + user_move * q_line)
                store(q, b, item_keep * q_line + item_move * p_line)
            of_user[u + bias] += of_user[u + bias_step] * error
            of_item[i + bias] += of_item[i + bias_step] * error
        squared_errors[block] = squared
