import importlib.util
import json
import re
from pathlib import Path

import pytest

import cdmf

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
DATA_LINE = "DATA, ITEMS = cdmf.sample()[:2]"
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def pictures(cells):
    return sum("image/png" in shown.get("data", {}) for cell in cells for shown in cell["outputs"])


@each_notebook
def test_it_is_stored_with_its_pictures_and_no_local_path(path):
    cells = code_cells(path)
    assert pictures(cells) and all(cell["execution_count"] for cell in cells)
    assert not re.search(r'["\s(]/(home|Users|tmp|opt|usr|root)/', json.dumps(cells))


@each_notebook
def test_it_runs_in_jupyter(path, require, tmp_path):
    for package in "nbclient", "ipykernel":
        require(importlib.util.find_spec(package), package)
    import nbclient
    import nbformat

    notebook = nbclient.execute(nbformat.read(path, 4), cwd=str(tmp_path))
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert pictures(cells) == pictures(code_cells(path))
    assert not [shown for cell in cells for shown in cell.outputs if shown.get("name") == "stderr"]


@each_notebook
def test_one_line_switches_it_to_files_with_other_ids(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings, items, _ = cdmf.sample(users=120, items=80, seed=1)
    for name, table in (
        ("ratings", ratings),
        ("items", items.assign(tags=items["tags"].str.join("|"))),
    ):
        named = {key: key[0] + table[key].astype(str) for key in ("user", "item") if key in table}
        table.assign(**named).to_csv(f"{name}.csv", index=False)
    code, names = "\n".join("".join(cell["source"]) for cell in code_cells(path)), {}
    assert code.count(DATA_LINE) == code.count("cdmf.sample") == 1
    exec(code.replace(DATA_LINE, 'DATA, ITEMS = "ratings.csv", "items.csv"'), names)
    assert names["ratings"]["user"].str.startswith("u").all()
