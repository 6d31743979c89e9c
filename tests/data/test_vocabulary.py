import numpy as np
import pandas as pd
import pytest

from cdmf.data.vocabulary import Vocabulary
from cdmf.errors import InputError


@pytest.mark.parametrize(
    "ids",
    [
        [-1, 2**53, 2**53 + 1],
        ["007", "7", "NA", "null", "123e4567-e89b-12d3-a456-426614174000"],
        ["1", "1.0", "+1", " 1", "0x1"],
        ["196", "3"],
        np.array([3, 0, 1, 1, 3], np.int32),
    ],
)
def test_ids_stay_distinct_and_come_back_as_given(ids):
    vocabulary, codes = Vocabulary.encode(ids)
    assert vocabulary.ids[codes].tolist() == list(ids)
    assert len(vocabulary) == len(set(ids))
    np.testing.assert_array_equal(vocabulary.lookup(ids), codes)


@pytest.mark.parametrize("form", [np.array, pd.Categorical, lambda ids: np.array(ids, float)])
def test_codes_do_not_depend_on_the_type(form):
    ids = [10, 9, 196, 9]
    assert Vocabulary.encode(form(ids))[1].tolist() == [1, 0, 2, 0]
    assert Vocabulary.encode(list(map(str, ids)))[1].tolist() == [1, 0, 2, 0]


@pytest.mark.parametrize("ids", [[7, 196], ["7", "196"]])
def test_a_number_matches_its_plain_spelling_only(ids):
    vocabulary, _ = Vocabulary.encode(ids)
    assert vocabulary.lookup([196, "196", 196.0, "007", "x", 8]).tolist() == [1, 1, 1, 2, 2, 2]


def test_extending_keeps_old_codes_and_types():
    vocabulary = Vocabulary.encode([30, 10])[0].extended(["you", "10"])
    assert vocabulary.ids.tolist() == [10, 30, "you"]
    assert vocabulary.lookup([30, "you", 5]).tolist() == [1, 2, 3]


def test_a_missing_id_is_refused():
    with pytest.raises(InputError, match="row 2"):
        Vocabulary.encode(["a", None])
