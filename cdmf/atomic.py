"""A JSON manifest and the sub-folder of arrays that it names, replaced in one step.

Writing fills a new sub-folder and then renames a new manifest into place. That step is atomic,
so whenever writing stops, the manifest names the earlier arrays or the new ones, whole.
"""

import json
import os
import re
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_ARRAYS = re.compile(r"arrays-[0-9a-f]{16}")


def publish(manifest: Path, write: Callable[[Path], dict[str, Any]]) -> None:
    """`write` fills the sub-folder that it is given, and returns what the manifest holds."""
    folder = manifest.parent
    arrays, is_new = folder / f"arrays-{secrets.token_hex(8)}", not folder.exists()
    try:
        arrays.mkdir(parents=True)
        contents = write(arrays) | {"arrays": arrays.name}
        (arrays / manifest.name).write_text(json.dumps(contents, indent=1, allow_nan=False))
        for path in arrays.iterdir():  # on the disk before the manifest points at them
            with path.open("rb+") as file:
                os.fsync(file.fileno())
    except BaseException:
        shutil.rmtree(arrays, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise
    (arrays / manifest.name).replace(manifest)
    for earlier in folder.iterdir():
        if _ARRAYS.fullmatch(earlier.name) and earlier != arrays:
            shutil.rmtree(earlier, ignore_errors=True)


def arrays_folder(folder: Path, contents: dict[str, Any]) -> Path:
    return folder / Path(contents["arrays"]).name
