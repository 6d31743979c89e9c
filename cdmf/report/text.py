"""Names and numbers as tables, figures and sentences show them."""

import math
import re

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_safe(text: str) -> str:
    """With the characters that no SVG or GraphML file may hold spelled out, as in \\x07."""
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)


def shortened(text: str, length: int) -> str:
    """On one line of at most `length` characters."""
    line = xml_safe(" ".join(text.split()))
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def decimals(unit: float) -> int:
    """Enough for a mean of ratings with this standard deviation: two, for one to five stars."""
    return max(0, 2 - math.floor(math.log10(3 * unit)))


def band(low: int, high: int) -> str:
    """A range of counts."""
    return f"{low:,}" if low == high else f"{low:,}\N{EN DASH}{high:,}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
