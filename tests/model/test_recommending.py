import subprocess
import sys
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import cdmf
from benchmarks.common import generated, load, split
from benchmarks.recommending import ndcg
from cdmf.model.blend import shelf_of
from cdmf.model.exposure import Exposure
from cdmf.model.naming import item_code, item_codes_by_title
from cdmf.model.selection import BLOCK, TINY, Askers, Lists, Rated, select, select_blended
from cdmf.solvers.factors import Factors
from cdmf.vectors import as_table, width_of


def random_case(rng, users, items, n):
    matrix = sp.csr_array(rng.random((users, items + 1)) < rng.random((users, 1)) ** 0.5)
    allowed = np.append(rng.random(items) < 0.8, False)
    rated = Rated(np.arange(users, dtype=np.int32), matrix.indptr, matrix.indices)
    lists = Lists(np.empty((users, n), np.int32), np.empty((users, n)))
    return rated, allowed, lists, allowed & ~matrix.toarray()


def sorted_slowly(keys, is_open, n):
    candidates = zip(keys, map(np.flatnonzero, is_open), strict=True)
    best = [sorted(items, key=(-key).__getitem__)[:n] for key, items in candidates]
    return [row + [-1] * (n - len(row)) for row in best]


@pytest.mark.parametrize("n", [1, 6, 90])
def test_select_equals_a_stable_sort(n):
    rng = np.random.default_rng(n)
    rated, allowed, lists, is_open = random_case(rng, 30, 80, n)
    keys = rng.integers(-9, 9, is_open.shape).astype(np.float32)
    select(keys.copy(), rated, allowed, lists)
    assert lists.items.tolist() == sorted_slowly(keys, is_open, n)


@pytest.mark.parametrize(("items", "n", "rank"), [(5, 9, 1), (BLOCK - 1, 3, 2), (1500, 10, 7)])
@pytest.mark.parametrize("spread", [0.1, 2])
def test_skipping_blocks_changes_no_list(small_model, items, n, rank, spread):
    rng = np.random.default_rng(items)
    rated, allowed, lists, is_open = random_case(rng, 40, items, n)
    tastes, traits = (rng.normal(0, spread, (k, rank + 1)).astype("f") for k in (40, items + 1))
    profiles, offsets = as_table(rng.normal(size=(40, 3))), rng.normal(size=40)
    exposures = as_table(rng.normal(size=(items + 1, 3)), rng.lognormal(0, 3, items + 1))
    exposure = Exposure(None, None, exposures, None)
    shelf = shelf_of(small_model.fitted_, Factors.of(tastes, traits), exposure)
    tastes[:, -1] = 1
    askers = Askers(profiles, tastes, offsets)
    select_blended(askers, shelf, rated, allowed, lists, width_of(shelf.boosts))
    boosts = np.exp(offsets[:, None] + 0.5 * tastes.astype(float) @ traits.T)
    keys = np.maximum(profiles.astype(float) @ exposures.T, TINY) * boosts
    assert lists.items.tolist() == sorted_slowly(keys, is_open, n)


def test_a_profile_is_the_weighted_sum_of_the_rated_items(small_model):
    fitted, exposure = small_model.fitted_, small_model.derived_.exposure(1)
    weights, users = fitted.ratings.matrix.copy(), np.array([240, 3, 0], np.int32)
    weights.data = 1 + 0.35 * fitted.standard.scores(weights.data).clip(-1, 1)
    profiles = exposure.profiles(fitted.ratings.matrix, users)
    np.testing.assert_allclose(profiles, weights[users] @ exposure.reader, atol=1e-6)


@pytest.mark.parametrize("by", ["blend", "rating"])
def test_someone_who_has_rated_9_of_10_items_gets_one(by):
    rows = [(u, i, 1 + (u * i) % 5) for u in range(12) for i in range(10) if i != u or u == 10]
    model = cdmf.CDMF().fit(pd.DataFrame(rows, columns=["user", "item", "rating"]))
    assert model.recommend(3, n=5, by=by)["item"].tolist() == [3]
    assert model.recommend(10, n=5, by=by).empty


def test_opposite_groups_get_their_own_lists_and_a_single_top_rating_heads_neither():
    users, items = np.nonzero(np.random.default_rng(0).random((100, 40)) < 0.5)
    stars = np.where(users % 2 == items % 2, 4.5, 1.5)
    table = pd.DataFrame({"user": users, "item": items, "rating": stars})
    table.loc[len(table)] = 0, 99, 5.0
    lists = cdmf.CDMF().fit(table).recommend(n=3)
    assert (lists["user"] % 2 == lists["item"] % 2).all() and 99 not in set(lists["item"])


def test_all_users_lists_take_bounded_memory():
    table = generated(134_632, 4_629, 600_000)
    model = cdmf.CDMF(rank=4, epochs=1, footprint=4, communities=1).fit(table)
    model.recommend(0)
    tracemalloc.start()
    rows = sum(map(len, model.recommend_in_pieces()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 10 * table["user"].nunique()
    assert peak < 80e6  # all the scores would take 2.5e9


def test_filters_restrict_and_exclude(small, small_model):
    whole = small_model.recommend(1, n=999)["item"]
    tags = small.items.set_index("item")["tags"].map(set)
    some = whole[5:9].tolist()
    for filters, keeps in [
        ({"items": some}, some.__contains__),
        ({"exclude_items": map(str, some)}, lambda item: item not in some),
        ({"tags": ["drama", "Horror"]}, lambda item: tags[item] & {"Drama", "Horror"}),
        (
            {"tags": "Drama", "exclude_tags": "Comedy"},
            lambda i: tags[i] & {"Drama", "Comedy"} == {"Drama"},
        ),
    ]:
        listed = small_model.recommend(1, **filters)["item"].tolist()
        assert listed == list(filter(keeps, whole))[:10]
    assert small_model.recommend(1, items=[]).empty
    with pytest.raises(cdmf.InputError, match=r"no tag 'Dramas'\. It has Action"):
        small_model.recommend(1, tags="Dramas")
    with pytest.raises(cdmf.InputError, match="tags"):
        small_model.recommend(1, tag="Drama")


def test_lists_come_in_the_order_asked_with_titles(small_model):
    lists = small_model.recommend(["7", "3", "7"], n=2)
    assert lists["user"].tolist() == [7, 7, 3, 3, 7, 7]
    assert lists["title"].tolist() == [f"Sample film {item}" for item in lists["item"]]
    assert small_model.recommend([]).empty


def test_titles_are_found_as_people_write_them(small):
    titles = ["Matrix, The (1999)", "Matrix Reloaded, The (2003)", "Dune (1984)", "Dune (2021)"]
    titles += ["Seven (a.k.a. Se7en) (1995)", "999", "The Thing", "Thing", "Alien (1979)"]
    items = pd.DataFrame({"item": range(1, 10), "title": titles})
    fitted = cdmf.CDMF("bias", communities=1).fit(small.ratings, items).fitted_
    found = {"The Matrix": 1, "the matrix (1999)": 1, "Dune (2021)": 4, " seven": 5, "Thing": 8}
    unknown = ["Dune", "999", "Alien (2030)", "Reloaded", ""]
    codes = item_codes_by_title(fitted, pd.Series([*found, *unknown]))
    assert (codes + 1).tolist() == [*found.values(), *[151] * len(unknown)]
    assert item_code(fitted, "Reloaded") == 1
    with pytest.raises(cdmf.InputError, match=r"2 titles match.*3 is Dune \(1984\)"):
        item_code(fitted, "Dune")


def test_the_rating_scale_changes_no_list(small, small_model):
    table = small.ratings.assign(rating=small.ratings["rating"] * 100 - 300)
    lists = cdmf.CDMF().fit(table, small.items).recommend()
    assert (lists["item"] == small_model.recommend()["item"]).mean() > 0.99


def test_threads_change_no_list_and_may_share_a_model(small_model):
    lists = small_model.recommend()
    for threads in 1, 8:
        model = cdmf.CDMF.of(small_model.fitted_)
        model.threads = threads
        with ThreadPoolExecutor(4) as pool:
            each = pd.concat(pool.map(model.recommend, np.arange(1, 241).reshape(8, -1)))
        pd.testing.assert_frame_equal(each.reset_index(drop=True), lists, check_exact=True)


def test_exported_factors_carry_their_ids(tmp_path):
    table = pd.DataFrame({"user": list("aabbc"), "item": [30, 10, 20, 30, 10]})
    model = cdmf.CDMF(clip=False).fit(table.assign(rating=[5, 1, 3, 4, 2]))
    users, items = (pd.read_parquet(path) for path in model.export(tmp_path)[:2])
    rebuilt = users.filter(like="factor_").to_numpy() @ items.filter(like="factor_").to_numpy().T
    rebuilt += 3 + np.add.outer(users["bias"].to_numpy(), items["bias"].to_numpy())
    expected = [model.predict(user, items["item"]) for user in users["user"]]
    np.testing.assert_allclose(rebuilt, expected, atol=1e-5)


def test_a_fresh_process_folds_in_alike_without_ray(small, tmp_path):
    model = cdmf.CDMF(rank=7, communities=3, seed=5, clip=False).fit(small.ratings)
    model.save(tmp_path)
    (own := tmp_path / "own.csv").write_text("item,rating\n1,5\n2,1\n")
    script = (
        "import sys, cdmf; model = cdmf.load(sys.argv[1]).fold_in(sys.argv[2]);"
        "print(model.recommend(['you', 4]).to_csv(), end=''); assert 'ray' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path, own], text=True)
    assert printed == model.fold_in(own).recommend(["you", 4]).to_csv()


@pytest.mark.parametrize(
    ("name", "least"), [("ml-100k", 0.31), ("ml-latest-small", 0.25), ("ml-1m", 0.30)]
)
def test_ndcg_on_movielens(real_data, name, least):
    train, test = split(load(name))
    model = cdmf.CDMF().fit(train)
    measured = ndcg(model.recommend().groupby("user")["item"].agg(list), test)
    assert measured >= least
    assert cdmf.evaluate(model, test, top=10)["ranking"]["ndcg"] == pytest.approx(measured)


def test_filters_take_titles_too(small_model):
    first, second = small_model.recommend(1, 2)["item"]
    assert small_model.recommend(1, 1, exclude_items=f"sample film {first}")["item"][0] == second


def test_a_number_among_titles_is_a_title(small):
    items = pd.DataFrame({"item": [1, 2, 3], "title": ["Up", "Heat", "30 (2007)"]})
    model = cdmf.CDMF("bias", communities=1).fit(small.ratings, items)

    def rated(*asked):
        guest = model.fold_in(pd.DataFrame({"item": asked, "rating": 4}))
        return set(guest.explain("you", 9).because["item"])

    assert rated("Up", "Heat", "30") == {1, 2, 3}
    assert rated("Up", "Heat", "31") == {1, 2, 31}
    assert rated("Up", "20", "30") == {1, 20, 30}


def test_ids_may_come_from_an_iterator(small_model):
    guest = small_model.fold_in(pd.DataFrame({"item": [1], "rating": [5]}))
    assert guest.recommend(iter(["you"])).equals(guest.recommend("you"))
    assert guest.predict_table(iter(["you"]), iter([7])).equals(guest.predict_table("you", 7))
    assert len(guest.community_of(iter(["you"]))) == 1


def test_any_single_id_pairs_with_many_and_other_shapes_are_refused(small_model):
    assert len(small_model.predict(uuid.uuid4(), [1, 2])) == 2
    assert small_model.predict(np.array(1), 2) == small_model.predict(1, 2)
    with pytest.raises(cdmf.InputError, match="one column"):
        small_model.predict(np.ones((2, 1), int), [1, 2])
    with pytest.raises(cdmf.InputError, match="no order"):
        small_model.predict({1, 2}, [3, 4])
