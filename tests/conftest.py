import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which may not be redistributed."""
    if not os.environ.get("CDMF_DATA"):
        pytest.skip("set CDMF_DATA to the folder of real data sets")
    return Path(os.environ["CDMF_DATA"])
