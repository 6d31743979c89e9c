import numpy as np
import pytest

from cdmf.communities.compensation import assign_workers
from cdmf.settings import Settings

RNG = np.random.default_rng(0)
COMMUNITY = RNG.choice(4, 2000, p=[0.55, 0.25, 0.15, 0.05])
COUNTS = (1 + RNG.lognormal(3, 1, 2000)).astype(int)
ACTIVE = set(np.argsort(-COUNTS, kind="stable")[:500])
MEMBERS = [set(np.flatnonzero(number == COMMUNITY)) for number in range(4)]


def workers(counts=COUNTS, **settings):
    return assign_workers(COMMUNITY, counts, Settings(communities=4, **settings).with_preset())


@pytest.mark.parametrize("counts", [COUNTS, np.full(2000, 5)])
def test_lending_evens_the_load_and_trains_each_user_once(counts):
    assigned = workers(counts)
    assert sorted(np.concatenate(assigned)) == list(range(2000))
    assert max(counts[users].sum() for users in assigned) <= 1.05 * counts.sum() / 4


def test_the_load_is_moved_by_active_users():
    lent = [
        user for users, own in zip(workers(), MEMBERS, strict=True) for user in set(users) - own
    ]
    assert COUNTS[list(ACTIVE.intersection(lent))].sum() > 0.95 * COUNTS[lent].sum()


def test_shared_compensation_copies_active_users_everywhere():
    assert list(map(set, workers(isolated=True))) == [own | ACTIVE for own in MEMBERS]


def test_proportional_compensation_deals_each_active_user_once():
    assigned = map(set, workers(isolated=True, compensation="proportional"))
    copies = [users - own for users, own in zip(assigned, MEMBERS, strict=True)]
    assert set.union(*copies) <= ACTIVE and sum(map(len, copies)) == len(set.union(*copies))
    for dealt, own in zip(copies, MEMBERS, strict=True):
        share = len(own) / 2000  # a user who is dealt to their own community is not copied
        assert len(dealt) == pytest.approx(500 * share * (1 - share), rel=0.2)


@pytest.mark.parametrize("isolated", [False, True])
def test_without_compensation_each_worker_has_its_community(isolated):
    assert list(map(set, workers(isolated=isolated, compensation="none"))) == MEMBERS
