"""Real files load with no options. Counts are those published, less repeated pairs."""

import pytest

from cdmf.data.reading.items import companion_items, read_items
from cdmf.data.reading.ratings import read_ratings

SETS = {
    "ml-latest-small": (610, 9_724, 100_836),
    "ml-100k": (943, 1_682, 100_000),
    "ml-1m": (6_040, 3_706, 1_000_209),
    "ml-10m": (69_878, 10_677, 10_000_054),
    "yelp": (16_239, 14_284, 198_397),
    "amazon-toys": (19_412, 11_924, 167_597),
    "anime": (4_714, 7_157, 419_943),
    "movietweetings": (16_554, 10_506, 100_000),
    "filmtrust": (1_508, 2_071, 35_497 - 3),
}
FORMATS = {
    "BX-Book-Ratings.csv": 99_998 - 20,
    "Data_TripAdvisor_v2.csv": 14_175 - 478,
    "amazon-gift-cards.json.gz": 2_972 - 7,
    "ml-train.mtx.gz": 80_000,
    "real_matrix.tr.txt": 5_000,
    "real_matrix.te.txt": 794,
    "sample_movielens_ratings.txt": 1_501,
}


@pytest.mark.parametrize("name", SETS)
def test_data_sets_and_their_items(name, real_data):
    table = read_ratings(real_data / name)
    assert (table["user"].nunique(), table["item"].nunique(), len(table)) == SETS[name]
    source = companion_items(real_data / name)
    assert (source is None) == (name in ("yelp", "amazon-toys", "filmtrust"))
    if source:
        items = read_items(source)
        assert set(table["item"].unique()) <= set(items["item"])
        assert items["title"].notna().all()
        assert items["tags"].map(bool).mean() > 0.98


@pytest.mark.parametrize("name", FORMATS)
def test_formats(name, real_data):
    assert len(read_ratings(real_data / "formats" / name)) == FORMATS[name]


@pytest.mark.parametrize("name", ["ml-100k/u.item", "ml-1m/movies.dat", "ml-10m/movies.dat"])
def test_accents_in_titles(name, real_data):
    assert read_items(real_data / name)["title"].str.contains("Misérables").any()
