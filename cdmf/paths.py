"""Paths as users give them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. As in a shell, `~name` is an ordinary name if there is no such user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  # pathlib's raises for that
