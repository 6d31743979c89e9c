import numpy as np
import pandas as pd
import pytest

from cdmf.data.reading.items import companion_items, read_items
from cdmf.data.reading.ratings import read_ratings
from cdmf.errors import InputError

ITEMS = pd.DataFrame(
    {
        "item": [1, 2, 3],
        "title": ['"Léon", the film', "Up: Again", "Heat"],
        "tags": [["Action", "Drama"], ["Drama"], []],
    }
)
JOINED = ITEMS.assign(tags=["Action|Drama", "Drama", "(no genres listed)"])


def u_item():
    flags = [[int(n in marked) for n in range(19)] for marked in ({1, 8}, {8}, {})]
    fields = ITEMS[["item", "title"]].assign(released="01-Jan-1995", video="", url="http://x")
    return fields.join(pd.DataFrame(flags)).to_csv(sep="|", header=False, index=False)


FORMS = {
    "movies.csv": JOINED.to_csv(index=False, header=["movieId", "title", "genres"]),
    "movies.dat": "".join("::".join(map(str, row)) + "\n" for row in JOINED.to_numpy()),
    "u.item": u_item().encode("latin-1"),
    "commas": ITEMS.assign(tags=["Action, Drama", "DRAMA", ""], rating=9.1).to_csv(sep="\t"),
    "lists as text": ITEMS.to_csv(),
    "flags": ITEMS[["item", "title"]].assign(Action=[1, 0, 0], Drama=[1, 1, 0], year=1995).to_csv(),
    "a row for each tag": ITEMS.explode("tags").to_csv(index=False, header=["id", "name", "tag"]),
    "parquet": ITEMS.to_parquet(),
    "json": ITEMS.to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(form, saved):
    pd.testing.assert_frame_equal(read_items(saved(FORMS[form])), ITEMS)


def test_dataframes_and_its_own_result():
    pd.testing.assert_frame_equal(read_items(read_items(JOINED)), ITEMS)


def test_a_second_column_alone_is_titles_or_tags_by_its_content(saved):
    tagged = read_items(saved("007,a|b\n7,b\n"))
    assert tagged["item"].tolist() == ["007", "7"]
    assert tagged["tags"].tolist() == [["a", "b"], ["b"]]
    assert tagged["title"].isna().all()
    titled = read_items(saved("1\tUp\n2\tHeat, The\n"))
    assert titled[["title", "tags"]].to_numpy().tolist() == [["Up", []], ["Heat, The", []]]


def test_titles_serve_as_ids_where_there_are_none(saved):
    for header in ("title,genres\nUp,a\n", "title,year,genres\nUp,2009,a\n"):
        assert read_items(saved(header)).to_numpy().tolist() == [["Up", "Up", ["a"]]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("id,title\n1,Up\n,Heat\n", "line 3"), ("1,2,3\n4,5,3\n", "titles or tags"), ("", "no rows")],
)
def test_bad_item_files(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        read_items(saved(text))


def test_a_movielens_folder_brings_its_items(saved, tmp_path):
    ratings = saved("1::2::3\n", "ratings.dat")
    assert companion_items(tmp_path) is None
    for name in ("movies.dat", "users.dat", "tags.dat", "split_ratings.sh", "README.html"):
        saved(FORMS["movies.dat"], name)
    assert len(read_ratings(tmp_path)) == 1
    pd.testing.assert_frame_equal(read_items(companion_items(tmp_path)), ITEMS)
    assert [companion_items(source) for source in (ratings, "-", ITEMS)] == [None] * 3


@pytest.mark.parametrize(
    "tags",
    [
        ["Children's", "Science Fiction"],
        np.array(["Children's", "Science Fiction"]),
        [{"id": 16, "name": "Children's"}, {"id": 35, "name": "Science Fiction"}],
    ],
)
def test_lists_of_tags_as_pandas_saves_them(tags, saved):
    table = pd.DataFrame({"id": [1], "genres": [tags]})
    for source in table, saved(table.to_csv(), "text"), saved(table.to_parquet(), "binary"):
        assert read_items(source)["tags"][0] == ["Children's", "Science Fiction"]


def test_the_id_of_something_else_is_not_taken_for_the_items(saved):
    songs = saved("id,title,artist_id\n1,SOS,2\n2,Waterloo,2\n3,Help,1\n")
    assert read_items(songs)["title"].tolist() == ["SOS", "Waterloo", "Help"]
    tags = saved("id,movie_id,title,tag\n1,7,Up,sad\n2,7,Up,fun\n3,8,Heat,long\n")
    assert read_items(tags)["item"].tolist() == [7, 8]
