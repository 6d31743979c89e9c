"""A JSON manifest and the sub-folder of arrays that it names, replaced in one step.

Writing fills a new sub-folder and then renames a new manifest into place. That step is atomic,
so whenever writing stops, the manifest names the earlier arrays or the new ones, whole.
"""

import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

ARRAYS = re.compile(r"arrays-[0-9a-f]{16}")


def publish(manifest: Path, write: Callable[[Path], dict[str, Any]]) -> None:
    """`write` fills the sub-folder that it is given, and returns what the manifest holds."""
    folder, is_new = manifest.parent, not manifest.parent.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _alone_in(folder):
            arrays = _filled(folder / f"arrays-{secrets.token_hex(8)}", manifest.name, write)
            (arrays / manifest.name).replace(manifest)
            for earlier in folder.iterdir():
                if ARRAYS.fullmatch(earlier.name) and earlier != arrays:
                    shutil.rmtree(earlier, ignore_errors=True)
    except BaseException:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise


def arrays_folder(folder: Path, contents: dict[str, Any]) -> Path:
    return folder / Path(contents["arrays"]).name


def _filled(arrays: Path, manifest_name: str, write: Callable[[Path], dict[str, Any]]) -> Path:
    """The sub-folder, with its manifest inside it and all of it on the disk."""
    try:
        arrays.mkdir()
        contents = write(arrays) | {"arrays": arrays.name}
        (arrays / manifest_name).write_text(json.dumps(contents, indent=1, allow_nan=False))
        for path in arrays.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
    except BaseException:
        shutil.rmtree(arrays, ignore_errors=True)
        raise
    return arrays


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Writers take turns, or each could remove the other's arrays.

    The lock is on the folder itself, so it leaves no file. Windows and some NFS have no such lock.
    """
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
