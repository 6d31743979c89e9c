"""The config file: TOML whose keys are the flags of `cdmf run`."""

import logging
import tomllib
from pathlib import Path
from typing import Any

import click

from cdmf.errors import InputError
from cdmf.options import refuse_unknown
from cdmf.paths import user_path

log = logging.getLogger(__name__)

USUAL_CONFIG = Path("cdmf.toml")
_PATHS = ("data", "items", "test", "out", "cluster")
_ALTERNATIVES = ({"test", "holdout", "folds"}, {"ray", "cluster"})

config_flag = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"Settings in TOML; flags win over them.  [default: {USUAL_CONFIG}, if there is one]",
)


def with_config(flags: dict[str, Any], path: Path | None) -> dict[str, Any]:
    """The flags that were given, over the config file's values."""
    given = {name: value for name, value in flags.items() if value is not None}
    if path is None and not USUAL_CONFIG.exists():
        return given
    path = path or USUAL_CONFIG
    try:
        text = path.read_text(encoding="utf-8-sig")
        stored = {key.replace("-", "_"): value for key, value in tomllib.loads(text).items()}
        refuse_unknown(stored, list(flags))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot use the config file {path}: {error}") from error
    log.info(f"Using the settings in {path}.")
    for name in _PATHS:
        if isinstance(stored.get(name), str):
            stored[name] = _beside(path, stored[name], name)
    for alternatives in _ALTERNATIVES:
        if alternatives & given.keys():
            stored = {name: value for name, value in stored.items() if name not in alternatives}
    return stored | given


def _beside(config: Path, value: str, name: str) -> str:
    """A path in the file starts from the file's folder. Addresses and named data are no paths."""
    path = config.parent / user_path(value)
    is_path = name == "out" or path.exists() or ("*" in value and "://" not in value)
    return str(path) if is_path else value
