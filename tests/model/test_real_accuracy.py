"""Accuracy on real ratings, with the benchmarks' split."""

import numpy as np
import pytest

import cdmf
from benchmarks.accuracy import measured
from benchmarks.common import load, model_rmse, split

pytestmark = pytest.mark.usefixtures("real_data")

# The test RMSE of a slower recipe, with twenty epochs and averaging, which the default must match.
REFERENCE = {
    "ml-100k": 0.8728,
    "ml-latest-small": 0.8242,
    "ml-1m": 0.8276,
    "ml-10m": 0.7703,
    "yelp": 1.0173,
    "amazon-toys": 0.8739,
    "anime": 1.1179,
    "movietweetings": 1.5090,
    "filmtrust": 0.7704,
}


@pytest.mark.parametrize("name", REFERENCE)
def test_one_default_suits_every_set(name):
    train, test = split(load(name))
    assert model_rmse(cdmf.CDMF().fit(train), test) <= REFERENCE[name] + 0.002


def test_the_count_of_communities_does_not_change_accuracy():
    train, test = split(load("ml-1m"))
    errors = [model_rmse(cdmf.CDMF(communities=n).fit(train), test) for n in (1, 8, 16)]
    assert np.ptp(errors) <= 0.002


@pytest.mark.parametrize("name", ["ml-1m", "anime"])
def test_the_accurate_preset_gains_and_knows_its_doubt(name):
    figures = measured(name, with_myfm=False)
    assert figures["accurate"] < figures["default"] - 0.003
    assert 0.88 <= figures["90% intervals cover"] <= 0.92
