"""The kernels' cache, seen from fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cdmf

SCRIPT = """
import logging, scipy.sparse
from cdmf.data.ratings import column_counts
logging.basicConfig(level="INFO")
column_counts(scipy.sparse.eye_array(3, format="csr"))
"""


def test_compiling_is_announced_and_kept_where_the_package_cannot_hold_it(tmp_path):
    package = tmp_path / "cdmf"
    shutil.copytree(Path(cdmf.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "data" / "__pycache__").touch()  # a file in the way stops even root
    env = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    env.pop("NUMBA_CACHE_DIR", None)

    def messages():
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=env, stderr=subprocess.STDOUT)

    assert messages().count(b"Compiling kernels") == 1
    assert messages() == b""
