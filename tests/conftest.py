import os
from pathlib import Path

import pytest
from click.testing import CliRunner

import cdmf
from cdmf.cli.main import main


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which may not be redistributed."""
    if not os.environ.get("CDMF_DATA"):
        pytest.skip("set CDMF_DATA to the folder of real data sets")
    return Path(os.environ["CDMF_DATA"])


@pytest.fixture(scope="session")
def small():
    """A small generated sample. Shared: do not change it."""
    return cdmf.sample(users=240, items=150)


@pytest.fixture(scope="session")
def small_model(small):
    """The default model of `small`. Shared: do not change it."""
    return cdmf.CDMF().fit(small.ratings, small.items)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `cdmf ARGS...` in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*args, **options):
        return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)

    return run
