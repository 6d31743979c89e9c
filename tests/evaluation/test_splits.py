import numpy as np
import pandas as pd
import pytest

from cdmf.data.ratings import Ratings
from cdmf.errors import InputError
from cdmf.evaluation.options import EvaluationOptions
from cdmf.evaluation.splits import splits


def divided(table, seed=0, **options):
    found = splits(Ratings.from_table(table), None, EvaluationOptions(**options), seed)
    return [(train.table(), test) for train, test in found]


def pairs(*tables):
    return sorted(pd.concat(tables)[["user", "item"]].itertuples(index=False))


def test_folds_hold_out_each_rating_once(small):
    folds = divided(small.ratings, folds=3)
    assert pairs(*(test for _, test in folds)) == pairs(small.ratings)
    assert all(pairs(*fold) == pairs(small.ratings) for fold in folds)


def test_a_holdout_follows_the_seed_and_not_the_row_order(small):
    cases = (small.ratings, 0), (small.ratings[::-1], 0), (small.ratings, 1)
    first, reversed_, reseeded = (pairs(divided(*case, holdout=0.2)[0][1]) for case in cases)
    assert first == reversed_ != reseeded and len(first) == len(small.ratings) // 5


def test_a_repeated_pair_is_never_on_both_sides(small):
    ((train, test),) = divided(pd.concat([small.ratings, small.ratings.assign(rating=5.0)]))
    assert pairs(train, test) == pairs(small.ratings) and (test["rating"] == 5).all()


def test_a_split_by_time_never_learns_from_the_future(small):
    days = np.random.default_rng(0).integers(200, size=len(small.ratings)).astype(float)
    days[:50] = np.nan
    ((train, test),) = divided(small.ratings.assign(timestamp=days), split="time", holdout=0.2)
    assert train["timestamp"].max() < test["timestamp"].min() and not test["timestamp"].hasnans
    assert len(test) / len(days) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ({}, {"split": "time"}, "--timestamp-column"),
        ({"timestamp": 5.0}, {"split": "time"}, "same time"),
        ({}, {"split": "time", "folds": 2}, "goes with --holdout"),
        ({}, {"folds": 50}, "too few"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(small, times, options, message):
    with pytest.raises(InputError, match=message):
        divided(small.ratings[:30].assign(**times), **options)
