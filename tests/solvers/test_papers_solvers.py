"""What the papers' solvers must all do, in each of their forms."""

import copy

import numpy as np
import pandas as pd
import pytest

import cdmf
from benchmarks.common import model_rmse, split
from cdmf.data.ratings import Ratings
from cdmf.model.pipeline import fit
from cdmf.settings import SOLVERS, Settings
from cdmf.solvers.pmf import solver as pmf_solver
from cdmf.solvers.qgscd import learner as qgscd_learner
from cdmf.training.checkpoints import Checkpoints
from cdmf.training.engines.choose import open_engine
from cdmf.training.engines.local import LocalEngine
from cdmf.training.resources import Resources

NAMES = [name for name in SOLVERS if name != "fpsg"]
FORMS = [
    *({"solver": name} for name in NAMES),
    {"solver": "qgscd", "communities": 1},
    {"solver": "qgscd", "communities": 2, "isolated": True},
    {"solver": "item-knn", "communities": 2, "similarity": "cosine"},
    {"preset": "paper-qgscd", "epochs": 230},
    {"preset": "paper-qgscd", "epochs": 30, "communities": 2},
    {"preset": "paper-pmf"},
]
every_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: str(list(form.values())))


def predicted(small, form, engine):
    ratings = Ratings.from_table(small.ratings)
    fitted = fit(ratings, cdmf.read_items(small.items), Settings(**form), engine)
    pairs = np.indices(fitted.ratings.matrix.shape, np.int32).reshape(2, -1)[:, ::7]
    return fitted.predict(*np.ascontiguousarray(pairs), engine.threads).tobytes()


@every_form
def test_threads_change_nothing(small, form, monkeypatch):
    monkeypatch.setattr(pmf_solver, "_BLOCK_RATINGS", 200)  # so that small data is cut up too
    monkeypatch.setattr(qgscd_learner, "_SPAN_RATINGS", 2000)
    assert predicted(small, form, LocalEngine(1)) == predicted(small, form, LocalEngine(5))


def test_ray_changes_nothing(small):
    with open_engine(Resources(ray="local")) as engine:
        for form in sorted(({"communities": 1} | form for form in FORMS), key=str):
            assert predicted(small, form, engine) == predicted(small, form, LocalEngine(1)), form


@every_form
def test_a_loaded_model_answers_as_the_saved_one(small, form, tmp_path):
    model = cdmf.CDMF(**form).fit(small.ratings, small.items)
    model.save(tmp_path / "model")
    loaded, (user, item) = cdmf.load(tmp_path / "model"), small.ratings[["user", "item"]].iloc[0]
    users, items = [*small.ratings["user"], "new", user], [item, *small.ratings["item"], "new"]
    np.testing.assert_array_equal(loaded.predict(users, items), model.predict(users, items))
    pd.testing.assert_frame_equal(loaded.recommend(user), model.recommend(user))


class Replayed(Checkpoints):
    """Its second fit goes on from the first one's middle."""

    def __init__(self):
        super().__init__(every=0)
        self.taken = []

    def keep(self, snapshot):
        self.taken.append(copy.deepcopy(snapshot))

    def latest(self):
        return self.taken[len(self.taken) // 2] if self.taken else None


@every_form
def test_the_state_holds_all_that_training_changes(small, form):
    engine = LocalEngine(1)
    engine.checkpoints = Replayed()
    whole, epochs = predicted(small, form, engine), len(engine.checkpoints.taken)
    assert predicted(small, form, engine) == whole
    assert len(engine.checkpoints.taken) == epochs + (epochs - 1) // 2


@pytest.mark.parametrize("solver", NAMES)
def test_learns_alike_on_any_rating_scale(small, solver):
    train, test = split(small.ratings)
    errors = []
    for factor, offset in ((1, 0), (100, 0), (0.2, 1e6)):
        moved = (
            rows.assign(rating=rows["rating"].astype(float) * factor + offset)
            for rows in (train, test)
        )
        errors.append(
            model_rmse(cdmf.CDMF(solver).fit(next(moved), small.items), next(moved)) / factor
        )
    assert errors == pytest.approx([errors[0]] * 3, rel=0.005)
    assert errors[0] < 0.95 * test["rating"].std()


@pytest.mark.parametrize("solver", NAMES)
@pytest.mark.parametrize("count", [1, 40])
def test_equal_ratings_predict_that_rating(solver, count):
    ratings = pd.DataFrame({"user": np.arange(count) // 5, "item": np.arange(count) % 7})
    items = pd.DataFrame({"item": [0, 1], "tags": ["a|b", "b"]})
    model = cdmf.CDMF(solver).fit(ratings.assign(rating=3.3), items)
    assert model.predict([0, 0, 99, 99], [0, 99, 0, 99]) == pytest.approx(3.3)


@pytest.mark.parametrize("solver", NAMES)
def test_a_heavy_tail_is_no_worse_than_the_mean(small, solver):
    rng, count = np.random.default_rng(0), len(small.ratings)
    plays = np.where(rng.random(count) < 0.9, 1, np.minimum(1 + rng.pareto(0.8, count), 660))
    ratings = small.ratings.assign(rating=plays)
    model = cdmf.CDMF(solver).fit(ratings, small.items)
    assert model_rmse(model, ratings) <= 1.1 * plays.std()


@pytest.mark.parametrize("solver", ["qgscd", "pmf", "svdpp"])
def test_divergence_names_the_step(small, solver):
    with pytest.raises(cdmf.InputError, match="--step"):
        cdmf.CDMF(solver, step=1000.0).fit(small.ratings, small.items)
