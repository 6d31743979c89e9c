"""What cannot be read rightly is refused, with the place and the cause."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cdmf import limits
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.pairs import read_pairs
from cdmf.data.reading.ratings import rating_table, read_own_ratings, read_ratings
from cdmf.errors import InputError

HEADER = "user,item,rating\n"
GOOD = "".join(f"{n},{n},3\n" for n in range(1, 1001))
MATRIX_MARKET = "%%MatrixMarket matrix coordinate "
UNUSABLE = {
    "empty": ("", "no rows"),
    "header alone": (HEADER, "no rows"),
    "binary": (np.random.default_rng(0).bytes(4000), "--encoding"),
    "truncated gzip": (gzip.compress(GOOD.encode())[:-200], "cut short"),
    "two columns": ("1,2\n3,4\n", "Cannot find the rating column"),
}
BAD = UNUSABLE | {
    "zeros": (bytes(100), "--encoding"),
    "undecodable": (b"a\x81,1,3\n", "--encoding"),
    "truncated zip": (b"PK\3\4" + b"x" * 99, "cut short"),
    "truncated parquet": (pd.DataFrame({"a": [1]}).to_parquet()[:-9], "Cannot read"),
    "old workbook": (b"\xd0\xcf\x11\xe0" + bytes(99), r"\.xlsx"),
    "no rating column": ("user,item,timestamp\n1,2,3\n", "Cannot find the rating column"),
    "two candidates": ("user,item,price,helpful\n1,2,3,4\n", "--rating-column"),
    "one name twice": ("user,item,rating,Rating\n1,2,3,4\n", "several columns"),
    "a word": (HEADER + GOOD + "\n1,2,good\n", "line 1003: column 'rating' holds 'good'"),
    "a word first": ("a,x,good\na,y,3\n", "line 1: column 3 holds 'good'"),
    "nan": (GOOD + "1,2,NaN\n", "line 1001: column 3 holds 'NaN'"),
    "infinity": (GOOD + "1,2,inf\n", "line 1001: column 3 holds 'inf'"),
    "no user": (HEADER + ",2,3\n", "line 2: column 'user' is empty"),
    "no item": (GOOD + "1,,3\n", "line 1001: column 2 is empty"),
    "short row": (GOOD + "1,2\n" + GOOD, "line 1001: '1,2' has 2 field"),
    "short first row": ("1,2\n" + GOOD, "line 1: '1,2' has 2 field"),
    "short row of colons": ("1::2::3\n1::2\n4::5::3\n", "line 2: '1::2'"),
    "unquoted decimal commas": (HEADER + "1,2,3,5\n", "line 2: '1,2,3,5' has 4 field"),
    "thousands or decimals": ("1;2;1,234\n1;3;5\n", "line 1: column 3 holds '1,234'"),
    "after a long cell": ('user,item,rating,text\n1,2,3,"a\nb"\n1,3,x,c\n', "line 4: "),
    "open quote": ('1\t2\t3\tok\n1\t3\t3\t"so\n1\t4\t3\tok\n', "line 2: a quotation mark"),
    "totals": (HEADER + GOOD + "Total,500500,3000\n", "line 1002: .* totals"),
    "header again": (GOOD + HEADER + GOOD, "line 1001: column 3 holds 'rating'"),
    "bad time": ("1,2,3,2020-01-01\n1,3,3,2020-01-02\n1,4,3,soon\n", "line 3: .* 'soon'"),
    "day or month": ("1,2,3,01/02/2024\n", "'01/02/2024' could .* --date-format"),
    "dates as ratings": (HEADER + "1,2,2020-01-01\n", "column 'rating' holds '2020-01-01'"),
    "epochs as ratings": ("1,2,881250949,3\n1,3,891717742,4\n", "column 3 looks like dates"),
    "ids as ratings": (
        HEADER + "".join(f"1,3,{7 * n}\n" for n in range(500)),
        "column 'rating' looks like ids",
    ),
    "wide": ("user,Up,Heat,Jaws\nann,1,2,3\nbob,4,,5\n", "--wide"),
    "wide with numbered items": ("userId,10,20\n1,4,2\n2,4,5\n", "--wide"),
    "bad json": ('{"user":1,"item":2,"rating":3}\n\n{"user":1,\n', "line 3: "),
    "json word": ('{"user":1,"item":2,"rating":3}\n{"user":1,"item":3,"rating":"x"}', "line 2: "),
    "short matrix": (MATRIX_MARKET + "real general\n2 2 2\n1 1 4\n", "Matrix Market"),
    "pattern matrix": (MATRIX_MARKET + "pattern general\n2 2 1\n1 1\n", "pattern"),
    "vast matrix": (MATRIX_MARKET + f"real general\n2 2 {10**14}\n1 1 4\n", "memory"),
    "long line": (GOOD + "1," * limits.MAX_LINE_BYTES + "\n", "line 1001: .* limit"),
}


@pytest.mark.parametrize("case", BAD)
def test_the_message_names_the_file_and_the_cause(case, saved):
    content, cause = BAD[case]
    path = saved(content)
    with pytest.raises(InputError, match=cause) as refusal:
        read_ratings(path)
    assert str(path) in str(refusal.value)


@pytest.mark.parametrize("case", [*UNUSABLE, "missing"])
def test_the_command_exits_with_2_and_leaves_nothing(case, saved, tmp_path):
    content, cause = UNUSABLE.get(case, (None, "no file or folder"))
    if content is not None:
        saved(content)
    before = set(tmp_path.iterdir())
    command = [sys.executable, "-m", "cdmf", "run", "data"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in " ".join(result.stderr.split())
    assert "Traceback" not in result.stderr
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rating_column": "stars"}, "--rating-column is 'stars'"),
        ({"user_column": 1, "item_column": 1}, "two meanings"),
        ({"encoding": "utf-9"}, "--encoding"),
        ({"delimiter": "--"}, "one character"),
        ({"delimeter": ","}, "Did you mean 'delimiter'"),
    ],
)
def test_wrong_options(options, cause, saved):
    with pytest.raises(InputError, match=cause):
        read_ratings(saved(HEADER + GOOD), **options)


def test_what_the_messages_advise_works(saved):
    assert len(read_ratings(saved(BAD["open quote"][0]), literal_quotes=True)) == 3
    assert len(read_ratings(saved(BAD["wide"][0]), wide=True)) == 5
    assert len(read_ratings(saved(BAD["wide"][0]), item_column="Up", rating_column="Jaws")) == 2
    assert len(read_ratings(saved(BAD["totals"][0]), skip_bad_rows=True)) == 1000
    assert len(read_ratings(saved(BAD["day or month"][0]), timestamp_column="none")) == 1
    scattered = read_ratings(saved(BAD["epochs as ratings"][0]), rating_column=3)
    assert len(rating_table(scattered, ReadOptions())) == 2


def test_skipping_every_row_leaves_no_data(saved):
    for rows in ("1,2\n", "1,2,x\n"):
        with pytest.raises(InputError, match="no rows"):
            read_ratings(saved(HEADER + rows), skip_bad_rows=True)


def test_a_bad_cell_of_a_wide_table_is_found(saved):
    with pytest.raises(InputError, match=r"line 3, column 'Heat': .* 'x'"):
        read_ratings(saved("user,Up,Heat\nann,1,\nbob,4,x\n"), wide=True)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (pd.DataFrame({"user": [1, None], "item": 2, "rating": 3}), "row 2: column 'user'"),
        (pd.DataFrame({"user": ["a", ""], "item": 2, "rating": 3}), "row 2: column 'user'"),
        (pd.DataFrame({"user": [1], "item": 2, "rating": np.inf}), "row 1: column 'rating'"),
        (pd.DataFrame({"user": [1], "item": 2, "rating": pd.Timestamp(0)}), "column 'rating'"),
        (pd.DataFrame(columns=["user", "item", "rating"]), "no rows"),
        ([(1, 2, 3)], "not list"),
    ],
)
def test_bad_tables_in_memory(source, cause):
    with pytest.raises(InputError, match=cause):
        read_ratings(source)


def test_a_file_too_large_for_memory_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: len(GOOD))
    for content in (GOOD, gzip.compress(GOOD.encode())):
        with pytest.raises(InputError, match="GiB of memory"):
            read_ratings(saved(content))


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    limit.write_text("max\n")
    limits.require_memory(1 << 20, "This")
    limit.write_text(f"{1 << 20}\n")
    with pytest.raises(InputError, match=r"0\.0 GiB is available"):
        limits.require_memory(1 << 20, "This")


def test_the_totals_of_a_wide_table_are_not_ratings(saved, notes):
    path = saved("user,Up,Heat,Total\nann,1,2,3\nbob,4,,4\nTotal,5,2,7\n")
    with pytest.raises(InputError, match=r"line 4, .* totals"):
        read_ratings(path, wide=True)
    assert read_ratings(path, wide=True, skip_bad_rows=True)["rating"].tolist() == [1, 2, 4]
    assert "left out column 'Total'" in notes.text


def test_a_folder_may_be_partitioned_only_by_an_extra_column(tmp_path):
    table = pd.DataFrame({"user": [1, 2], "item": [5, 6], "rating": [3, 4], "year": [7, 8]})
    for key in "year", "rating":
        table.to_parquet(tmp_path / key, partition_cols=[key])
    assert read_ratings(tmp_path / "year")["rating"].tolist() == [3, 4]
    with pytest.raises(InputError, match="partitioned by 'rating'"):
        read_ratings(tmp_path / "rating")


def test_a_first_row_that_may_number_the_columns_is_mentioned(saved, notes):
    path = saved(pd.DataFrame([[7, 8, 5]]).to_csv(index=False))
    assert len(read_ratings(path)) == 2 and "--header yes" in notes.text
    assert read_ratings(path, header="yes").to_numpy().tolist() == [[7, 8, 5]]


def test_ids_that_a_spreadsheet_rounded_are_mentioned(saved, notes):
    assert len(read_ratings(saved(HEADER + "1,0439023483,3\n1,9.78044E+12,4\n"))) == 2
    assert "column 'item' holds ids such as '9.78044E+12'" in notes.text


@pytest.mark.parametrize("header", ["", "Nr,Kunde,Witz,Note\n"])
def test_row_numbers_are_not_taken_for_users(saved, header):
    path = saved(header + "".join(f"{n},{500 + n // 4},{n % 9},{n % 5}\n" for n in range(1, 30)))
    with pytest.raises(InputError, match="--user-column 2 --item-column 3 --rating-column 4"):
        read_ratings(path)
    assert read_ratings(path, user_column=2, item_column=3, rating_column=4)["user"][0] == 500
    assert read_ratings(path, item_column=2)["user"][0] == 1


def test_one_dated_rating_for_each_user_is_not_row_numbers(saved):
    path = saved("".join(f"{n},{500 + n},3,{10**9 + n}\n" for n in range(1, 30)))
    assert read_ratings(path)["user"].tolist() == list(range(1, 30))


def test_the_row_numbers_of_pairs_are_not_taken_for_users(saved):
    with pytest.raises(InputError, match="'Id' may number the rows"):
        read_pairs(saved("Id,u,m\n1,7,9\n"))
    assert read_pairs(saved("Id,user,movie\n1,7,9\n")).to_numpy().tolist() == [[7, 9]]


def test_an_average_is_not_taken_in_place_of_the_users_own_rating(saved):
    path = saved("user_id,anime_id,score,my_score\n1,2,7.91,5\n")
    with pytest.raises(InputError, match="column 'score' or column 'my_score'"):
        read_ratings(path)
    assert read_ratings(path, rating_column="my_score")["rating"].tolist() == [5]


def test_several_people_are_not_read_as_you(saved):
    path = saved("name,movie,rating\nAnn,Up,5\nAnn,Heat,1\nBob,Up,2\n")
    with pytest.raises(InputError, match="'name' may say whose"):
        read_own_ratings(path)
    assert read_own_ratings(path, user_column="name")["user"].tolist() == ["Ann", "Ann", "Bob"]
    assert set(read_own_ratings(path, user_column="none")["user"]) == {"you"}
    numbered = saved("no,movie,rating\n1,Up,5\n2,Heat,1\n")
    assert set(read_own_ratings(numbered)["user"]) == {"you"}


def test_a_wide_table_may_come_from_a_form_and_have_several_totals(saved):
    rows = "Timestamp,Name,Up,Heat,Average,Count\n1/2/2020,Ann,3,4,3.5,2\n1/3/2020,Bob,,2,2,1\n"
    path = saved(rows + ",Average,3,3,,\n,Count,1,2,,\n")
    table = read_ratings(path, wide=True, skip_bad_rows=True)
    assert table.to_numpy().tolist() == [["Ann", "Up", 3], ["Ann", "Heat", 4], ["Bob", "Heat", 2]]
