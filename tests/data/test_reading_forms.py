"""The same ratings, saved in every way, read the same."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse as sp

import cdmf
from cdmf.data.reading.pairs import read_pairs
from cdmf.data.reading.ratings import read_ratings
from cdmf.errors import InputError


def seeded_ratings():
    random = np.random.default_rng(0)
    cells = np.sort(random.choice(30 * 20, 300, replace=False))
    halves = random.integers(0, 11, len(cells))
    return pd.DataFrame({"user": cells // 20 + 1, "item": cells % 20 + 1, "rating": halves / 2})


RATINGS = seeded_ratings()
CSV = RATINGS.to_csv(index=False, lineterminator="\n")
BARE = CSV.partition("\n")[2]
LINES = BARE.splitlines(keepends=True)
MATRIX = sp.coo_array((RATINGS["rating"], (RATINGS["user"], RATINGS["item"])))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(buffer):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Scores")
    for row in [["Ratings, 2024"], [], ["Customer", "Product", "Stars"], *RATINGS.to_numpy()]:
        sheet.append(list(row))
    book.save(buffer)


FORMS = {
    "csv": CSV,
    "no header": BARE,
    "tabs": CSV.replace(",", "\t"),
    "bars": BARE.replace(",", "|"),
    "colons": BARE.replace(",", "::"),
    "colons beside a lone one": BARE.replace(",", "::").replace("\n", "::a:b\n"),
    "libmf": BARE.replace(",", " "),
    "aligned": RATINGS.to_string(index=False),
    "savetxt": written(lambda file: np.savetxt(file, RATINGS, header="user item rating")),
    "comments": "# Exported by user, item and day\n%\n" + BARE,
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BARE.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": BARE.replace(",", " ").replace(".", ","),
    "quoted decimal commas": RATINGS.to_csv(index=False, decimal=","),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "unicode text": CSV.replace(",", "\t").encode("utf-16"),
    "quoted": RATINGS.to_csv(index=False, quoting=1),
    "quoted and padded": RATINGS.to_csv(index=False, quoting=1).replace(",", ", "),
    "padded": CSV.replace(",", " , "),
    "blank rows": "\n\n" + CSV.replace("\n", "\n\n,,\n  \n", 5) + ",,\n\n",
    "title": "sep=,\nRatings; spring 2024\nExported,2024-05-01\n\n" + CSV,
    "empty last column": CSV.replace("\n", ",\n"),
    "unknown names": "who,what,mark\n" + BARE,
    "other order": RATINGS[["rating", "item", "user"]].to_csv(header=["SCORE", "ISBN", "User-ID"]),
    "reviews": RATINGS.assign(text='Good, "very"\ngood').to_csv(index=False),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode(), 5),
    "xz": lzma.compress(CSV.encode()),
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "zip": zipped({"export.csv": CSV, "__MACOSX/._export.csv": "\0"}),
    "parquet": RATINGS.to_parquet(),
    "parquet of text": RATINGS.astype("str").to_parquet(),
    "parquet of categories": RATINGS.astype("str").astype("category").to_parquet(),
    "parquet of bytes": RATINGS.map(lambda cell: str(cell).encode()).to_parquet(),
    "json lines": RATINGS.to_json(orient="records", lines=True),
    "json lines of mixed types": RATINGS.to_json(orient="records", lines=True).replace(
        '"user":3,', '"user":"3",'
    ),
    "json array": json.dumps(RATINGS.to_dict("records"), indent=2),
    "matrix market": written(lambda file: scipy.io.mmwrite(file, MATRIX.tocsr()[1:, 1:])),
    "workbook": written(workbook),
}


def assert_same(table):
    pd.testing.assert_frame_equal(table, RATINGS)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same_whatever_the_file_is_called(form, saved):
    path = saved(FORMS[form])
    table = read_ratings(path)
    assert_same(table)
    table.loc[0] = 1  # No column is a read-only view of pyarrow's memory.
    pd.testing.assert_frame_equal(read_pairs(path), RATINGS[["user", "item"]])


@pytest.mark.parametrize("form", ["csv", "gzip", "parquet", "workbook", "zip"])
def test_standard_input(form, saved, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved(FORMS[form]).read_bytes())))
    assert_same(read_ratings("-"))


def test_parts_in_a_folder_a_glob_and_an_address(saved, tmp_path):
    for n in range(12):
        saved("user,item,rating\n" + "".join(LINES[25 * n : 25 * n + 25]), f"out [1]/part-{n}.csv")
    for name in ("part-12.csv", "_SUCCESS", ".part-0.csv.crc", "README.txt"):
        saved("", f"out [1]/{name}")
    assert_same(read_ratings(tmp_path / "out [1]"))
    assert_same(read_ratings(f"{tmp_path}/*/part-*.csv"))
    assert_same(read_ratings((tmp_path / "out [1]").as_uri()))


def test_pieces_of_one_file_share_its_header(saved, tmp_path):
    lines = RATINGS[["item", "user", "rating"]].to_csv(index=False).splitlines(keepends=True)
    saved("".join(lines[:100]), "xaa")
    saved("".join(lines[100:]), "xab")
    assert_same(read_ratings(tmp_path))


def test_parts_agree_on_the_type_of_ids(saved, tmp_path):
    saved("7,1,5\n", "a.csv")
    saved("007,1,5\n7,1,3\n", "b.csv")
    assert read_ratings(tmp_path).to_numpy().tolist() == [["007", 1, 5], ["7", 1, 3]]


@pytest.mark.parametrize(
    "names", [("train.csv", "test.csv"), ("ratings.csv", "ratings_old.csv"), ("u1.base", "u1.test")]
)
def test_a_folder_of_different_tables_is_refused(names, saved, tmp_path):
    for name in names:
        saved(CSV, name)
    with pytest.raises(InputError, match="parts of one table"):
        read_ratings(tmp_path)


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "lil"])
def test_sparse_matrices_keep_their_explicit_zeros(layout):
    table = read_ratings(MATRIX.asformat(layout))
    assert_same(table.sort_values(["user", "item"], ignore_index=True))


def test_dataframes_by_name_position_and_index():
    assert_same(read_ratings(RATINGS[["rating", "user", "item"]].set_axis(range(300, 0, -1))))
    assert_same(read_ratings(RATINGS.set_axis(range(3), axis=1)))
    assert_same(read_ratings(RATINGS.set_index(["item", "user"])))


def test_wide_tables(saved):
    wide = RATINGS.pivot(index="user", columns="item", values="rating")
    for source in (
        wide,
        wide.reset_index(),
        wide.rename_axis(index=None),
        saved(wide.to_csv(), "plain"),
        saved(wide.reset_index().to_csv(), "with row numbers"),
        saved(wide.rename_axis(index=None).to_csv(sep=";", decimal=","), "european"),
        saved(written(wide.to_excel), "workbook"),
    ):
        assert_same(read_ratings(source, wide=True))
    assert_same(read_ratings(saved(wide.fillna(99).to_csv()), wide=True, missing=99))
    assert_same(read_ratings(saved(wide.to_csv(na_rep="?")), wide=True, missing="?"))


def test_every_form_gives_identical_predictions(saved):
    def predictions(source):
        model = cdmf.CDMF(seed=0).fit(read_ratings(source))
        return model.predict(RATINGS["user"], RATINGS["item"])

    expected = predictions(RATINGS)
    shuffled = RATINGS.sample(frac=1, random_state=0)
    forms = ("colons", "parquet", "json lines", "matrix market", "workbook")
    for source in (MATRIX, shuffled, shuffled.astype("str"), *(saved(FORMS[f], f) for f in forms)):
        np.testing.assert_array_equal(predictions(source), expected)
