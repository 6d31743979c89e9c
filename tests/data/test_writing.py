import csv
import json
import stat

import pandas as pd
import pyarrow as pa
import pytest

import cdmf
from cdmf.data.formulas import escaped, unescaped

FORMULAS = ["=1+1", "+44", "-x", "@home", "-1+2", '=HYPERLINK("a","b")', "'=1+1", "''@", "'-5"]
HARMLESS = ["-5", "-0.5", "a=b", "'tis", "007", "NA", "a,b", 'a "b"', "two\nlines", "Amélie"]


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return [cell for row in csv.reader(file) for cell in row]


def test_no_cell_of_a_csv_starts_a_formula(tmp_path):
    risky = [*FORMULAS, " =1", "\t1", "\r1"]
    cdmf.write_table(pd.DataFrame({"=name": risky + HARMLESS}), tmp_path / "a.csv")
    assert cells(tmp_path / "a.csv") == ["'=name", *(f"'{text}" for text in risky), *HARMLESS]


@pytest.mark.parametrize("kind", ["str", object, "category"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_ids_and_titles_come_back_through_the_readers(tmp_path, suffix, kind):
    ids = FORMULAS + HARMLESS
    table = pd.DataFrame({"user": ids[::-1], "item": ids, "title": ids}, dtype=kind)
    cdmf.write_table(table.assign(rating=-1.5), path := tmp_path / f"a.{suffix}")
    ratings = cdmf.read_ratings(path)
    assert (ratings["user"].tolist(), ratings["item"].tolist()) == (ids[::-1], ids)
    assert (ratings["rating"] == -1.5).all()
    assert cdmf.read_items(path)["title"].tolist() == ids


@pytest.mark.parametrize("ids", [["=a", "'=a"], ["-5", "'-5"]])
def test_a_column_that_we_cannot_have_written_keeps_its_apostrophes(ids):
    column = pa.chunked_array([ids])
    assert unescaped(column).to_pylist() == unescaped(escaped(column)).to_pylist() == ids


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.csv", pd.read_csv),
        ("a.parquet", pd.read_parquet),
        ("a.jsonl", lambda path: pd.read_json(path, lines=True)),
    ],
)
def test_pieces_make_one_table(tmp_path, name, read):
    table = pd.DataFrame({"user": [1, 2, 3], "title": ["a", None, "c"], "score": [0.1, 0.25, 3]})
    cdmf.write_table(iter([table[:0], table[:1], table[1:2], table[2:]]), tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), table)


def test_json_keeps_large_ids_exact(tmp_path):
    cdmf.write_table(pd.DataFrame({"user": [2**53 + 1], "rating": [0.5]}), tmp_path / "a.jsonl")
    assert json.loads((tmp_path / "a.jsonl").read_text()) == {"user": 2**53 + 1, "rating": 0.5}


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    def failing():
        yield pd.DataFrame({"a": [1]})
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.csv").write_text("earlier")
    path.chmod(0o600)
    with pytest.raises(cdmf.InputError, match="No space left"):
        cdmf.write_table(failing(), path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]
    cdmf.write_table(pd.DataFrame({"a": [1]}), path)
    assert path.read_text() == "a\n1\n" and stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(("name", "format"), [("a.xlsx", None), ("a.csv", "xlsx")])
def test_an_unknown_format_is_refused(tmp_path, name, format):
    with pytest.raises(cdmf.InputError, match="xlsx"):
        cdmf.write_table(pd.DataFrame({"a": [1]}), tmp_path / name, format)
