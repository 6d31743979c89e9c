"""From what the user named (a path, folder, glob, zip, address or "-") to the bytes of files."""

import bz2
import contextlib
import dataclasses
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from cdmf.atomic import ARRAYS
from cdmf.data import named
from cdmf.errors import InputError
from cdmf.limits import require_memory
from cdmf.paths import user_path

RATING_FILES = re.compile(r"u\.data$|.*ratings?(?![a-z])", re.IGNORECASE)
ITEM_FILES = re.compile(r"u\.item$|(movies?|items|anime|anime_info)\.", re.IGNORECASE)
_NOT_DATA = re.compile(
    r"[._]|~\$|readme|licen[cs]e|thumbs\.db$|cdmf-checkpoint$|cdmf\.toml$"
    r"|.*\.(sh|pl|py|ipynb|md|html|pdf|ini)$",
    re.IGNORECASE,
)
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY&SY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": partial(pa.CompressedInputStream, compression="zstd"),
}
_BLOCK_BYTES = 64 << 20
_MEMORY_PER_BYTE = 5  # The text, its fields and their values are all held for a moment.


@dataclasses.dataclass(frozen=True)
class File:
    """A file's name for messages, and a way to open it as a seekable stream."""

    name: str
    open: Callable[[], IO[bytes]]

    @property
    def base_name(self) -> str:
        return Path(self.name).name


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn what libraries raise on a missing or damaged file into a message that names it."""
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"Cannot read {name}: {reason}.") from error
    except pa.ArrowException as error:
        raise InputError(f"Cannot read {name}: {error}") from error


def data_files(source: str | os.PathLike, usual_names: re.Pattern) -> list[File]:
    """The parts of one table. In a folder or zip, files with the usual names come first."""
    files = all_files(source)
    if len(files) > 1 and (not glob.has_magic(str(source)) or Path(source).exists()):
        usual = [file for file in files if usual_names.match(file.base_name)]
        files = usual or [file for file in files if not ITEM_FILES.match(file.base_name)]
        if len({_kind(file.base_name.lower()) for file in files}) > 1:
            listed = ", ".join(file.base_name for file in files[:6])
            raise InputError(
                f"The files in {source} do not seem to be parts of one table ({listed}). "
                "Name the one to read, or several with a pattern such as 'part-*.csv'."
            )
    if not files:
        raise InputError(f"{source} holds no data files.")
    return files


def _kind(name: str) -> tuple[str, ...]:
    """What parts have in common. ratings.csv is whole, and test.csv is no part of train.csv."""
    ending = re.sub(r"^[^.]*|\.(gz|bz2|xz|zst)$|\d", "", name).rpartition(".")[2]
    return ending, *re.findall(r"train|(?<!la)test|valid|^ratings?\.", name)


def all_files(source: str | os.PathLike) -> list[File]:
    name = os.fspath(source)
    with blaming(name):
        if name == "-":
            return _unzipped(_in_memory("standard input", sys.stdin.buffer))
        if re.match(r"\w{2,}://", name):
            return _remote_files(name)
        path = named.fetch(name) if named.is_named(source) else user_path(name)
        if path.is_file():
            return _unzipped(_local(path))
        if path.is_dir() and name:
            found = _visible([str(p.relative_to(path)) for p in path.rglob("*") if p.is_file()])
            return [_local(path / part) for part in found]
        if path.exists() and name:  # A pipe, which can be read only once.
            with path.open("rb") as pipe:
                return _unzipped(_in_memory(name, pipe))
        matches = map(Path, sorted(glob.glob(str(path), recursive=True), key=_natural))  # noqa: PTH207
        if files := [_local(p) for p in matches if p.is_file() and not _NOT_DATA.match(p.name)]:
            return files
    hint = f" The named data sets are {', '.join(named.NAMES)}." if name.startswith("ml-") else ""
    raise InputError(f"There is no file or folder {name!r}.{hint}")


def contents(stream: IO[bytes], name: str) -> bytes:
    """All of a stream's bytes, decompressed, unless they would not fit in memory."""
    start = stream.read(10)
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    start = re.sub(rb"^BZh\d", b"BZh9", start)  # The digit is bzip2's block size.
    for magic, decompressed in _DECOMPRESSORS.items():
        if start.startswith(magic):
            return _drained(decompressed(stream), name)
    require_memory(size * _MEMORY_PER_BYTE, f"Reading {name}")
    return stream.read(size)


def _drained(stream: IO[bytes], name: str) -> bytes:
    gathered = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        gathered.write(block)
        require_memory(gathered.tell() * (_MEMORY_PER_BYTE - 1), f"Reading {name}")
    return gathered.getvalue()


def _local(path: Path) -> File:
    return File(str(path), lambda: path.open("rb"))


def _in_memory(name: str, stream: IO[bytes]) -> File:
    return File(name, partial(io.BytesIO, _drained(stream, name)))


def _unzipped(file: File) -> list[File]:
    """The members of a zip archive; any other file, a workbook included, stands for itself."""
    with file.open() as stream:
        if stream.read(4) != b"PK\3\4":
            return [file]
        members = zipfile.ZipFile(stream).namelist()
    if "[Content_Types].xml" in members:
        return [file]
    if "mimetype" in members:
        raise InputError(f"{file.name} is an OpenDocument file. Save it as .xlsx or CSV.")

    def open_member(member: str) -> IO[bytes]:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            try:
                return io.BytesIO(_drained(archive.open(member), file.name))
            except RuntimeError as error:  # A password, or a compression that Python lacks.
                raise InputError(f"Unzip {file.name} first: {error}.") from error

    found = _visible([member for member in members if not member.endswith("/")])
    return [File(f"{file.name}/{member}", partial(open_member, member)) for member in found]


def _remote_files(address: str) -> list[File]:
    from pyarrow import fs

    if address.startswith("http"):
        raise InputError(f"cdmf does not read web addresses. Download {address} first.")
    store, path = fs.FileSystem.from_uri(address)
    kind = store.get_file_info(path).type
    if kind == fs.FileType.NotFound:
        raise InputError(f"There is no file or folder {address!r}.")
    if kind == fs.FileType.File:
        return _unzipped(File(address, partial(store.open_input_file, path)))
    entries = store.get_file_info(fs.FileSelector(path, recursive=True))
    found = _visible([str(PurePosixPath(e.path).relative_to(path)) for e in entries if e.is_file])
    return [
        File(f"{address.rstrip('/')}/{part}", partial(store.open_input_file, f"{path}/{part}"))
        for part in found
    ]


def _visible(paths: list[str]) -> list[str]:
    shown = [path for path in paths if not any(map(_NOT_DATA.match, Path(path).parts))]
    return sorted(_without_models(shown), key=_natural)


def _without_models(paths: list[str]) -> list[str]:
    """After `cdmf run .`, the model lies among the data, and has files named for the ratings."""
    arrays = {folder for path in paths if ARRAYS.fullmatch((folder := Path(path).parent).name)}
    ours = arrays | {f.with_name(name) for f in arrays for name in ("model.json", "export")}
    return [path for path in paths if ours.isdisjoint([Path(path), Path(path).parent])]


def _natural(name: str) -> str:
    """Sorts part-2 before part-10, since of two ratings of a pair the later one counts."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
