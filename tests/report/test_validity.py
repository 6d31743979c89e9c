import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import cdmf
from cdmf.report import validity


@pytest.mark.parametrize("seed", range(5))
def test_the_adjusted_rand_index_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(-1, 1 + seed, 200)
    second = np.where(rng.random(200) < 0.6, first, rng.integers(-1, 1 + 2 * seed, 200))
    both = (first >= 0) & (second >= 0)
    expected = adjusted_rand_score(first[both], second[both])
    assert validity.adjusted_rand(first, second) == pytest.approx(expected)


def test_planted_communities_are_real_and_come_back(planted):
    look = planted[0]
    assert look.validity.agreement > 0.9 and look.validity.stability.min() > 0.9
    assert look.findings.set_index("topic")["verdict"][["Real?", "Repeatable?"]].eq("good").all()


def test_communities_in_noise_are_called_weak():
    """A partition that had seen the held-out ratings would seem to predict them."""
    ratings = cdmf.sample().ratings
    noise = ratings.assign(rating=np.random.default_rng(0).integers(1, 6, len(ratings)))
    look = cdmf.inspect(cdmf.CDMF(epochs=1).fit(noise))
    scores = look.validity.held_out.mean()
    assert scores["communities"] > scores["random"] - scores["margin"]
    assert look.findings.set_index("topic")["verdict"][["Real?", "Repeatable?"]].eq("weak").all()


def test_the_held_out_score_follows_its_formula_on_unseen_ratings(small, small_model, monkeypatch):
    runs, run = [], validity._run

    def watched(split, *rest):
        labels, scores = run(split, *rest)
        runs.append(
            (split.train.table(), split.test, dict(zip(split.train.users.ids, labels, strict=True)))
        )
        return labels, scores

    monkeypatch.setattr(validity, "_run", watched)
    found = cdmf.inspect(small_model).validity.held_out
    assert len(runs) == 2 and not runs[0][1].equals(runs[1][1])
    for (train, test, community), (_, scores) in zip(runs, found.iterrows(), strict=True):
        assert train.merge(test, on=["user", "item"]).empty
        assert len(train) + len(test) == len(small.ratings)
        mean = train["rating"].astype(float).mean()
        train, test = (
            rows.assign(left=rows["rating"] - mean, community=rows["user"].map(community))
            for rows in (train, test)
        )
        errors = []
        for keys, pull in (["item"], 4), (["user"], 4), (["community", "item"], 25):
            groups = train.groupby(keys)["left"]
            term = (groups.sum() / (groups.size() + pull)).rename("term")
            for rows in train, test:
                rows["left"] -= rows.join(term, on=keys)["term"].fillna(0)
            errors.append(np.sqrt((test["left"] ** 2).mean()))
        assert [scores["none"], scores["communities"]] == pytest.approx(errors[1:], 1e-5)


@pytest.fixture(scope="module")
def movielens(real_data):
    return cdmf.inspect(cdmf.CDMF(epochs=1).fit(real_data / "ml-1m" / "ratings.dat.gz"))


def test_quality_on_movielens(movielens):
    checked = movielens.validity
    assert checked.agreement >= 0.45 and checked.held_out["communities"].mean() <= 0.892


def test_no_worker_is_overloaded_on_movielens(movielens):
    loads = movielens.workers["ratings"]
    assert loads.sum() == 1_000_209 and loads.max() <= 1.05 * loads.mean()
