"""Gathering what a job needs into one folder, to be sent to the head."""

import glob
import logging
import os
import re
import shutil
from pathlib import Path
from typing import Any

from cdmf.data import named
from cdmf.data.reading.files import ITEM_FILES, RATING_FILES, all_files, blaming, data_files
from cdmf.options import as_toml
from cdmf.paths import user_path

log = logging.getLogger(__name__)

CONFIG = "job.toml"
SOURCES = {"data": RATING_FILES, "test": RATING_FILES, "items": ITEM_FILES}


def stage_sources(values: dict[str, Any], folder: Path) -> dict[str, str]:
    """Link the files that are on this machine into `folder`; return how the head names each."""
    return {
        name: _stage(str(values[name]), usual_names, folder / name)
        for name, usual_names in SOURCES.items()
        if values.get(name) is not None
    }


def stamps(folder: Path) -> dict[str, list[int]]:
    """Enough to tell, without reading them, whether the linked files have changed."""
    links = (path for path in sorted(folder.rglob("*")) if path.is_symlink())
    return {str(x.relative_to(folder)): [x.stat().st_size, x.stat().st_mtime_ns] for x in links}


def write_config(values: dict[str, Any], folder: Path) -> None:
    """Names and settings travel in this file, and so never meet a shell."""
    (folder / CONFIG).write_bytes(as_toml(values))


def _stage(source: str, usual_names: re.Pattern, into: Path) -> str:
    path = user_path(source)
    if "://" in source or named.is_named(source):
        return source
    if source != "-" and not path.exists() and not glob.glob(str(path), recursive=True):  # noqa: PTH207
        log.info(f"{source} is not on this machine, so the head will read it.")
        return str("~" / Path(source)) if not source.startswith("~") else source
    into.mkdir()
    if path.is_file():
        (into / path.name).symlink_to(path.absolute())
        return f"{into.name}/{path.name}"
    if source == "-" or (path.exists() and not path.is_dir()):
        pipe = Path("/dev/stdin") if source == "-" else path
        with blaming(source), pipe.open("rb") as piped, (into / "piped").open("wb") as copy:
            shutil.copyfileobj(piped, copy)
        return f"{into.name}/piped"
    # Of a folder, only what would be read leaves this machine.
    companions = [file for file in all_files(source) if ITEM_FILES.match(file.base_name)]
    files = {Path(file.name).absolute() for file in data_files(source, usual_names) + companions}
    root = os.path.commonpath([file.parent for file in files])
    for file in files:
        link = into / os.path.relpath(file, root)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    return into.name if path.is_dir() else f"{into.name}/**/*"
