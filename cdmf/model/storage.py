"""The saved model: model.json, and a sub-folder of the arrays and tables that it names."""

import dataclasses
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cdmf.solvers.registry  # noqa: F401  # declares the predictors that a model may name
from cdmf.atomic import arrays_folder, publish
from cdmf.errors import InputError
from cdmf.model.fitted import Fitted
from cdmf.records import read_tree, write_tree
from cdmf.settings import Settings

FORMAT_VERSION = 1
MANIFEST = "model.json"
_FORMAT_KEY = "cdmf_format"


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
    """Whenever saving stops, `folder` holds the earlier model or the new one, whole.

    Files in it that are no part of a model are left alone.
    """

    def write(arrays: Path) -> dict[str, Any]:
        parts = {field.name: getattr(fitted, field.name) for field in dataclasses.fields(fitted)}
        return {
            _FORMAT_KEY: FORMAT_VERSION,
            "settings": parts.pop("settings").given(),
            "model": {name: write_tree(value, arrays, name) for name, value in parts.items()},
        }

    _save(write, folder, overwrite)


def move_model(source: Path, folder: Path, overwrite: bool = False) -> None:
    """As `save_model`, for a model that is on disk already."""

    def write(arrays: Path) -> dict[str, Any]:
        manifest = _manifest(source)
        for path in arrays_folder(source, manifest).iterdir():
            shutil.move(path, arrays)
        return manifest

    _save(write, folder, overwrite)


def load_model(folder: Path) -> Fitted:
    manifest = _manifest(folder)
    if (version := manifest[_FORMAT_KEY]) != FORMAT_VERSION:
        raise InputError(f"The model in {folder} has format {version}. Upgrade cdmf to open it.")
    try:
        parts = read_tree({"fields": manifest["model"]}, arrays_folder(folder, manifest))
        return Fitted(settings=Settings.of(manifest["settings"]), **parts)
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise InputError(f"The model in {folder} is damaged: {error}") from error


def _save(write: Callable[[Path], dict[str, Any]], folder: Path, overwrite: bool) -> None:
    check_destination(folder, overwrite)
    try:
        publish(folder / MANIFEST, write)
    except OSError as error:
        raise InputError(f"Cannot save the model in {folder}: {error}") from error


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a cdmf model: there is no {path}.")
    with suppress(OSError, ValueError):
        manifest = json.loads(path.read_bytes())
        if isinstance(manifest, dict) and _FORMAT_KEY in manifest:
            return manifest
    raise InputError(f"{path} is damaged, or does not describe a cdmf model.")
