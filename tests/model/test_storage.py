import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cdmf


def test_a_fresh_process_predicts_the_same_without_ray(small, tmp_path):
    ratings = small.ratings.assign(user=small.ratings["user"].map("{:05}".format))
    model = cdmf.CDMF(rank=10, communities=3, isolated=True, seed=4).fit(ratings, small.items)
    model.save(tmp_path / "model")
    script = (
        "import sys, cdmf; model = cdmf.load(sys.argv[1]); "
        "print(model.predict(['00007', '7'], [3, 3]).tolist(), 'ray' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    assert printed.strip() == f"{model.predict(['00007', '7'], [3, 3]).tolist()} False"
    loaded = cdmf.load(tmp_path / "model")
    assert loaded.settings_ == model.settings_
    pd.testing.assert_frame_equal(loaded.communities_, model.communities_)
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".npy", ".parquet"}


def test_a_model_is_only_replaced_when_asked(small, small_model, tmp_path):
    other = cdmf.CDMF(seed=1).fit(small.ratings)
    small_model.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(cdmf.InputError, match="already holds a model"):
        other.save(tmp_path)
    assert cdmf.load(tmp_path).settings_["seed"] == 0
    other.save(tmp_path, overwrite=True)
    assert cdmf.load(tmp_path).settings_["seed"] == 1
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert len(list(tmp_path.glob("arrays-*"))) == 1


def test_another_programs_model_json_is_never_replaced(small_model, tmp_path):
    (tmp_path / "model.json").write_text('{"layers": []}')
    with pytest.raises(cdmf.InputError, match="does not describe a cdmf model"):
        small_model.save(tmp_path, overwrite=True)


def test_damage_and_newer_formats_are_named(small_model, tmp_path):
    with pytest.raises(cdmf.InputError, match="not a cdmf model"):
        cdmf.load(tmp_path)
    small_model.save(tmp_path)
    np.save(next(tmp_path.glob("*/*user_factors.npy")), np.zeros((2, 2)))
    with pytest.raises(cdmf.InputError, match=r"damaged: .*user_factors"):
        cdmf.load(tmp_path)
    manifest = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(manifest | {"cdmf_format": 99}))
    with pytest.raises(cdmf.InputError, match="format 99"):
        cdmf.load(tmp_path)


@pytest.mark.parametrize("kind", ["default", "accurate", "isolated", "qgscd", "pmf", "item-knn"])
def test_models_saved_in_format_1_keep_opening(kind, tmp_path):
    """The archive holds models of a tiny sample, and their predictions. Never regenerate it."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), tmp_path, filter="data")
    model, expected = cdmf.load(tmp_path / kind), pd.read_csv(tmp_path / f"{kind}.csv")
    found = model.predict_table(expected["user"], expected["item"])
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-4)
    assert model.recommend(1, n=3)["title"].str.startswith("Sample film").all()
    assert cdmf.evaluate(tmp_path / kind, expected[:3])["rmse"] < 1e-4
