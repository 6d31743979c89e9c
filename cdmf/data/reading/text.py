"""Bytes into text."""

import codecs
import logging
import math
from typing import Any

import charset_normalizer

from cdmf.errors import InputError

log = logging.getLogger(__name__)

# Left to judge among all encodings, or by how natural the text looks, the library takes Latin-1
# ratings for Japanese and short UTF-8 files for Latin-1. These settings leave only validity.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BY_VALIDITY: dict[str, Any] = {
    "steps": 1,
    "chunk_size": 1,
    "threshold": math.inf,
    "preemptive_behaviour": False,
}


def as_utf8(name: str, data: bytes, encoding: str | None) -> bytes:
    """The text as UTF-8, which is what pyarrow reads, without a byte-order mark."""
    if encoding:
        try:
            return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read {name} with --encoding {encoding}: {error}.") from error
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, **_BY_VALIDITY).best()
    if match is None or "\0" in str(match)[: 1 << 16]:
        raise InputError(
            f"{name} is not UTF-8, UTF-16 or Latin-1 text, nor another format that cdmf reads. "
            "If it is text, name its encoding with --encoding."
        )
    if match.encoding != "utf_8":
        log.info("%s: read as %s text (--encoding chooses another).", name, match.encoding)
        data = str(match).encode()
    return data.removeprefix(codecs.BOM_UTF8)
