"""Bytes into text."""

import codecs
import logging

import charset_normalizer

from cdmf.errors import InputError

log = logging.getLogger(__name__)

# Given every encoding to choose from, the library takes Latin-1 ratings for Japanese.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def as_utf8(name: str, data: bytes, encoding: str | None) -> bytes:
    """The text as UTF-8, which is what pyarrow reads, without a byte-order mark."""
    try:
        candidates = [codecs.lookup(encoding).name] if encoding else _ENCODINGS
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a known encoding.") from None
    match = charset_normalizer.from_bytes(
        data, cp_isolation=candidates, threshold=100, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{name} is not {encoding or 'UTF-8, UTF-16 or Latin-1'} text, nor another format "
            "that cdmf reads. If it is text, name its encoding with --encoding."
        )
    if match.encoding != "utf_8":
        log.info("%s: read as %s text (--encoding chooses another).", name, match.encoding)
        data = match.output()
    return data.removeprefix(codecs.BOM_UTF8)
