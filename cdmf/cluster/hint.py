"""Telling a run that stays on this machine how it could use the cluster."""

import logging
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)


def mention_cluster(flags: dict[str, Any]) -> None:
    """`flags` are the values of `cdmf run`'s parameters, None where not given."""
    if not (cluster_file := _cluster_file_nearby()):
        return
    words = ["cdmf", "run"]
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if value is None or name in ("ray", "resume"):
            continue
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif name == "data":
            words.insert(2, value)
        else:
            words += [f"--{flag}", str(value)]
    log.info(f"To use the cluster instead: {shlex.join([*words, '--cluster', str(cluster_file)])}")


def _cluster_file_nearby() -> Path | None:
    found = [path for folder in (".", "cluster") for path in sorted(Path(folder).glob("*.y*ml"))]
    for path in sorted(found, key=lambda path: path.stem != "cluster"):
        with suppress(OSError):
            if path.stem == "cluster" or re.search(rb"(?m)^cluster_name:", path.read_bytes()):
                return path
    return None
