"""The saved model: model.json, and a sub-folder of the arrays and tables that it names.

Saving writes a new sub-folder and then renames a new model.json into place. That one step is
atomic, so whenever saving stops, the folder holds the earlier model or the new one, whole.
"""

import dataclasses
import json
import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import cdmf.solvers.registry  # noqa: F401  # declares the predictors that a model may name
from cdmf.errors import InputError
from cdmf.model.fitted import Fitted
from cdmf.records import read_tree, write_tree
from cdmf.settings import Settings

FORMAT_VERSION = 1
MANIFEST = "model.json"
_FORMAT_KEY = "cdmf_format"
_ARRAYS = re.compile(r"arrays-[0-9a-f]{16}")


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a place where saving would replace something unasked, or cannot work."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file; a model is saved as a folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"Cannot save the model: {existing} is not writable.")
    if (folder / MANIFEST).exists():
        _manifest(folder)  # another program's file of that name is never replaced
        if not overwrite:
            raise InputError(f"{folder} already holds a model. Choose another, or --overwrite.")


def save_model(fitted: Fitted, folder: Path, overwrite: bool = False) -> None:
    """Files in `folder` that are no part of a model are left alone."""
    check_destination(folder, overwrite)
    arrays, is_new = folder / f"arrays-{secrets.token_hex(8)}", not folder.exists()
    try:
        arrays.mkdir(parents=True)
        _write(fitted, arrays)
    except BaseException as error:
        shutil.rmtree(arrays, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        if isinstance(error, OSError):
            raise InputError(f"Cannot save the model in {folder}: {error}") from error
        raise
    (arrays / MANIFEST).replace(folder / MANIFEST)
    for earlier in folder.iterdir():
        if _ARRAYS.fullmatch(earlier.name) and earlier != arrays:
            shutil.rmtree(earlier, ignore_errors=True)


def load_model(folder: Path) -> Fitted:
    manifest = _manifest(folder)
    if (version := manifest[_FORMAT_KEY]) != FORMAT_VERSION:
        raise InputError(f"The model in {folder} has format {version}. Upgrade cdmf to open it.")
    try:
        parts = read_tree({"fields": manifest["model"]}, folder / Path(manifest["arrays"]).name)
        return Fitted(settings=Settings.of(manifest["settings"]), **parts)
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise InputError(f"The model in {folder} is damaged: {error}") from error


def _write(fitted: Fitted, arrays: Path) -> None:
    parts = {field.name: getattr(fitted, field.name) for field in dataclasses.fields(fitted)}
    manifest = {
        _FORMAT_KEY: FORMAT_VERSION,
        "settings": parts.pop("settings").given(),
        "arrays": arrays.name,
        "model": {name: write_tree(value, arrays, name) for name, value in parts.items()},
    }
    (arrays / MANIFEST).write_text(json.dumps(manifest, indent=1, allow_nan=False))
    for path in arrays.iterdir():  # on the disk before model.json points at them
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a cdmf model: there is no {path}.")
    with suppress(OSError, ValueError):
        manifest = json.loads(path.read_bytes())
        if isinstance(manifest, dict) and _FORMAT_KEY in manifest:
            return manifest
    raise InputError(f"{path} is damaged, or does not describe a cdmf model.")
