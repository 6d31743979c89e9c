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
    """A column that `escaped` cannot have written stays as it is, so no two ids become one."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    bare = pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1", max_replacements=1)
    return bare if escaped(bare).equals(text) else text
