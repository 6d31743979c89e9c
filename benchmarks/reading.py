"""Reading ML-10M in each text form, against pyarrow's bare CSV reader.

    python -m benchmarks.reading [forms|growth]

`growth` writes 1.4 GB to the temporary folder, and needs about 8 GB of memory.
"""

import resource
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.common import DATA_SETS, data_folder, median_seconds, show, timed
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.ratings import rating_table, read_ratings


def write(table, path, copies=1):
    """As CSV. Each further copy has users of its own, so no pair repeats."""
    unquoted = pa.csv.WriteOptions(quoting_style="none", include_header=False)
    with path.open("wb") as file:
        file.write(b"user,item,rating\n")
        for copy in range(copies):
            users = pc.add(table["user"], copy * 100_000) if copy else table["user"]
            pa.csv.write_csv(table.set_column(0, "user", users), file, unquoted)
    return path


def with_text_ids(table):
    for n, name in enumerate(["user", "item"]):
        ids = pc.binary_join_element_wise(name[0], table[name].cast(pa.string()), "")
        table = table.set_column(n, name, ids)
    return table


def forms(table, folder):
    plain = write(table, folder / "plain.csv")
    text_ids = write(with_text_ids(table), folder / "text-ids.csv")
    cases = {"CSV": (plain, plain), "CSV, text ids": (text_ids, text_ids)}
    for name, delimiter in {"::": b"::", "spaces": b" "}.items():
        path = folder / f"{len(cases)}.dat"
        path.write_bytes(plain.read_bytes().replace(b",", delimiter))
        cases[name] = path, plain
    rows = []
    for name, (path, as_csv) in cases.items():
        readers = {
            "pyarrow s": lambda as_csv=as_csv: pa.csv.read_csv(as_csv),
            "run s": lambda path=path: rating_table(path, ReadOptions()),
            "read_ratings s": lambda path=path: read_ratings(path),
        }
        turns = [{key: timed(read)[0] for key, read in readers.items()} for _ in range(9)]
        row = {key: statistics.median(turn[key] for turn in turns) for key in readers}
        ratios = {f"{key[:-2]} x": row[key] / row["pyarrow s"] for key in list(readers)[1:]}
        rows.append({"form": name, **row, **ratios})
    show("Median of 9. `run` leaves repeated pairs to the sort that training needs anyway.", rows)
    frame = read_ratings(plain)
    checking = median_seconds(lambda: rating_table(frame, ReadOptions()))
    print(f"Checking a clean DataFrame: {checking * 1000:.0f} ms")


def seconds_and_peak(path):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds, table = timed(lambda: read_ratings(path))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return len(table), seconds, peak * (1 if sys.platform == "darwin" else 1024)


def growth(table, folder):
    rows = []
    for copies in (1, 3, 10):
        path = write(table, folder / "copies.csv", copies)
        with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
            count, seconds, peak = fresh.submit(seconds_and_peak, path).result()
        each = {"ns each": seconds / count * 1e9, "peak bytes each": peak / count}
        rows.append({"ratings": count, "s": seconds, "peak GB": peak / 1e9, **each})
    show("read_ratings in a fresh process", rows)


def main():
    table = pq.read_table(data_folder() / "ml-10m" / DATA_SETS["ml-10m"])
    for name in sys.argv[1:] or ["forms", "growth"]:
        with tempfile.TemporaryDirectory() as folder:
            {"forms": forms, "growth": growth}[name](table, Path(folder))


if __name__ == "__main__":
    main()
