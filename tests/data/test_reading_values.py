"""Columns, ids, times, repeats and rows without a rating."""

import uuid

import numpy as np
import pandas as pd
import pytest

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.pairs import read_pairs
from cdmf.data.reading.ratings import rating_table, read_own_ratings, read_ratings
from cdmf.data.vocabulary import Vocabulary

pytestmark = pytest.mark.usefixtures("notes")


def rows(table):
    return table.to_numpy(object).tolist()


def test_columns_are_read_by_name_and_reported(saved, notes):
    table = read_ratings(saved("movieId,note,Rating (1-5),userId\n10,x,4,1\n"))
    assert rows(table) == [[1, 10, 4]]
    assert "user from column 'userId', item from column 'movieId'" in notes.text


def test_options_override_names_and_positions(saved):
    path = saved("user,item,rating,Taste,time\n1,10,4,2,7\n")
    options = {"user_column": 2, "item_column": "USER", "rating_column": "taste"}
    assert rows(read_ratings(path, timestamp_column="none", **options)) == [[10, 1, 2]]
    assert rows(read_ratings(saved("4~1~10\n"), delimiter="~", rating_column=1)) == [[1, 10, 4]]
    assert rows(read_ratings(saved("0,1,2\n1,10,4\n"), header="yes")) == [[1, 10, 4]]


@pytest.mark.parametrize(
    "text", ["user,item,rating,time\n1,2,3,Weekend\n", "1,2,3,great\n", "1,2,3,\n"]
)
def test_a_column_that_holds_no_times_is_an_extra(text, saved):
    assert rows(read_ratings(saved(text))) == [[1, 2, 3]]


@pytest.mark.parametrize("delimiter", [",", ";", "::", "\t", " "])
@pytest.mark.parametrize("odd", ["007", "0x7", "-0", "+7", "7.0", "1e3", "NA", "null", str(2**64)])
@pytest.mark.parametrize("at", [0, 300])
def test_an_id_keeps_its_spelling_wherever_it_first_appears(odd, at, delimiter, saved):
    ids = [str(n) for n in range(300)]
    ids.insert(at, odd)
    for order in (1, -1):
        text = "".join(delimiter.join([*[id_, "5"][::order], "3"]) + "\n" for id_ in ids)
        assert read_ratings(saved(text))[["user", "item"][::order][0]].tolist() == ids


def test_ids_survive_every_format(saved):
    integers = [-1, 0, 2**53, 2**53 + 1]
    text = ["NA", "0002844", str(uuid.UUID(int=5)), "#1"]
    table = pd.DataFrame({"user": integers, "item": text, "rating": 1.0})
    for content in (
        table.to_csv(),
        table.to_parquet(),
        table.to_json(orient="records", lines=True),
    ):
        pd.testing.assert_frame_equal(read_ratings(saved(content)), table)


@pytest.mark.parametrize("ids", [("12.0", "1200.0"), ("1.2E+01", "1.2E+03"), ("12", "1,200")])
def test_a_number_format_on_a_whole_column_is_not_spelling(ids, saved):
    table = read_ratings(saved("".join(f"{id_};a;3\n" for id_ in ids)))
    assert table["user"].tolist() == [12, 1200]


def test_ids_that_a_number_format_would_merge_stay_apart(saved):
    assert read_ratings(saved("1.0,a,3\n1.00,a,3\n"))["user"].tolist() == ["1.0", "1.00"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "Ünï", "½", "€", "Ø", "Zoë"])
def test_short_files_are_decoded_rightly(encoding, name, saved):
    assert rows(read_ratings(saved(f"{name},ß,5\n".encode(encoding)))) == [[name, "ß", 5]]


def test_other_encodings_by_name_and_composed_accents(saved):
    path = saved("用户,物品,评分\n张三,活着,5\n".encode("gbk"))
    assert rows(read_ratings(path, encoding="gbk")) == [["张三", "活着", 5]]
    assert rows(read_ratings(saved("Zoe\u0308,a,1\nZoë,a,2\n"))) == [["Zoë", "a", 2]]


def test_a_files_ids_match_the_same_ids_in_memory(saved):
    ids = ["Zoe\u0308", "007", "7"]
    vocabulary, codes = Vocabulary.encode(pd.Series(ids))
    from_file = read_pairs(saved("".join(f"{id_},1\n" for id_ in ids)))["user"]
    np.testing.assert_array_equal(vocabulary.lookup(from_file), codes)


@pytest.mark.parametrize(
    "time",
    [
        "1529193600",
        "1529193600000",
        "1529193600000000000",
        "1.5291936E+09",
        "1,529,193,600",
        "2018-06-17",
        "2018-06-17T02:00:00+02:00",
        "17/06/2018",
        "6/17/2018 0:00",
        "17.06.2018",
        "June 17, 2018",
        "17 Jun 2018",
    ],
)
def test_times_become_epoch_seconds(time, saved):
    for header in ("", "user;item;rating;date\n"):
        assert read_ratings(saved(f"{header}1;2;3;{time}\n"))["timestamp"][0] == 1529193600


def test_dates_in_memory_and_by_format(saved):
    table = pd.DataFrame({"user": [1], "item": 2, "rating": 3, "date": pd.Timestamp("1970-02-01")})
    for source in (table, saved(table.to_parquet())):
        assert read_ratings(source)["timestamp"][0] == 31 * 86400
    path = saved("1,2,3,01/02/1970\n")
    assert read_ratings(path, date_format="%d/%m/%Y")["timestamp"][0] == 31 * 86400


def test_the_latest_of_a_repeated_pair_counts(saved, notes):
    assert rows(read_ratings(saved("a,x,1\nb,x,2\na,x,5\n"))) == [["b", "x", 2], ["a", "x", 5]]
    assert "1 repeated pair" in notes.text
    assert read_ratings(saved("a,x,1,200\na,x,5,100\na,x,3,\n"))["rating"].tolist() == [1]


@pytest.mark.parametrize("seed", range(20))
def test_repeats_are_removed_as_pandas_would(seed):
    random = np.random.default_rng(seed)
    ids = random.choice([-1, 0, 1, 2, 2**32, 2**32 + 1, 2**62], (random.integers(1, 25), 2))
    table = pd.DataFrame(ids, columns=["user", "item"])
    if seed % 2:
        table = table.sort_values(["user", "item"], ignore_index=True)
    table = table.assign(
        rating=random.random(len(ids)), timestamp=random.integers(3, size=len(ids))
    )
    by_time = table.sort_values("timestamp", kind="stable")
    expected = by_time.drop_duplicates(["user", "item"], keep="last").sort_index()
    pd.testing.assert_frame_equal(read_ratings(table), expected.reset_index(drop=True))


def test_rows_without_a_rating_are_skipped_and_counted(saved, notes):
    table = read_ratings(saved("1,1,\n1,2,0.0\n1,3,4\n,,\n"), missing=0)
    assert rows(table) == [[1, 3, 4]]
    assert "skipped 2 row(s) without a rating" in notes.text
    assert rows(read_ratings(saved("a,x,N/A\na,y,4\n"), missing="N/A")) == [["a", "y", 4]]
    gaps = pd.DataFrame({"user": [1, 2], "item": 3, "rating": pd.array([None, 4], "Int64")})
    assert rows(read_ratings(gaps)) == [[2, 3, 4]]


def test_zeros_are_ratings_and_are_mentioned_when_they_dominate(saved, notes):
    read_ratings(saved("1,1,0\n1,2,3\n1,3,4\n"))
    assert "--missing 0" not in notes.text
    assert len(read_ratings(saved("1,1,0\n1,2,0\n1,3,4\n"))) == 3
    assert "67% of the ratings are 0" in notes.text


def test_bad_rows_are_skipped_on_request(saved, notes):
    table = read_ratings(saved("1,1,4\n1,2\n1,3,bad\n,4,2\n2,1,inf\n2,2,5\n"), skip_bad_rows=True)
    assert rows(table) == [[1, 1, 4], [2, 2, 5]]
    assert "skipped 1 row(s) that do not have 3 fields" in notes.text
    assert "Skipped 3 bad row(s)" in notes.text
    lines = '{"user":1,"item":1,"rating":4}\n{"user":\n'
    assert rows(read_ratings(saved(lines), skip_bad_rows=True)) == [[1, 1, 4]]


@pytest.mark.parametrize(
    "ratings",
    [
        lambda random: random.integers(0, 101, 5000),
        lambda random: random.integers(1, 6, 5000) + 1e6,
        lambda random: random.integers(-1000, 1001, 5000),
        lambda random: np.where(random.random(5000) < 0.9, 1, random.integers(1, 661, 5000)),
        lambda random: random.random(5000) * 1e4,
    ],
)
def test_unusual_scales_are_not_taken_for_ids(ratings):
    values = ratings(np.random.default_rng(0))
    table = pd.DataFrame({0: np.arange(5000), 1: 1, 2: values})
    np.testing.assert_array_equal(read_ratings(table)["rating"], values)


def test_a_clean_dataframe_is_neither_copied_nor_changed():
    table = pd.DataFrame({"user": np.int32([2, 1]), "item": [5, 5], "rating": np.float32([1, 2])})
    read = rating_table(table, ReadOptions())
    assert all(np.shares_memory(read[name].to_numpy(), table[name].to_numpy()) for name in table)
    as_given = pd.DataFrame(
        {"user": ["1", " 2"], "item": pd.Categorical(["a", "b"]), "rating": 1.0}
    )
    pd.testing.assert_frame_equal(read_ratings(as_given), as_given)


def test_pairs_keep_their_order_repeats_and_unrated_rows(saved):
    text = "nobody,nothing\n1,2\n1,2\n"
    assert rows(read_pairs(saved(text))) == [["nobody", "nothing"], ["1", "2"], ["1", "2"]]
    assert rows(read_pairs(saved("rating,item,user\n,2,1\n?,3,1\n"))) == [[1, 2], [1, 3]]


@pytest.mark.parametrize("text", ["10,4\n", "item,rating\n10,4\n", "rating,title,movieId\n4,Up,10"])
def test_own_ratings_need_no_user(text, saved):
    assert rows(read_own_ratings(saved(text))) == [["you", 10, 4]]


@pytest.mark.parametrize("text", ["ann,10,4\n", "item,user,rating\n10,ann,4\n"])
def test_own_ratings_may_name_their_user(text, saved):
    assert rows(read_own_ratings(saved(text))) == [["ann", 10, 4]]
