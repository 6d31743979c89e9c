"""Text that a spreadsheet would run as a formula is written to CSV behind an apostrophe.

Text that already looks so marked gets one more, so that removing one always gives it back.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"


def escaped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    risky = pc.match_substring_regex(text, f"^{_FORMULA}")
    if not pc.any(risky).as_py():
        return text
    marked = pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(text, _NEGATIVE_NUMBER), text, marked)


def unescaped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1", max_replacements=1)
