"""Which column holds what: by option, else by name, else by position where that is safe."""

import re
from collections.abc import Mapping, Sequence

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.column_names import OWN_RATINGS, USUAL_NAMES, plain
from cdmf.data.reading.sheet import Sheet
from cdmf.errors import InputError


def named_columns(
    sheet: Sheet,
    roles: Sequence[str],
    options: ReadOptions,
    usual_names: Mapping[str, list[str]] = USUAL_NAMES,
) -> dict[str, int]:
    """The position of each role that an option or the header gives."""
    given = {role: name for role in roles if (name := getattr(options, f"{role}_column"))}
    found = {role: _position(sheet, role, name) for role, name in given.items() if name != "none"}
    if len(set(found.values())) < len(found):
        raise InputError(f"The options give one column of {sheet.name} two meanings.")
    header = [plain(name) for name in sheet.header or []]
    for role in roles:
        free = [name for n, name in enumerate(header) if n not in found.values()]
        name = next((name for name in usual_names[role] if name in free), None)
        if name and role not in given:
            if header.count(name) > 1:
                raise InputError(
                    f"{sheet.name} has several columns named {name!r}. "
                    f"Give the number of the right one with --{role}-column."
                )
            if role == "rating":
                _refuse_rival_ratings(sheet, header, name)
            found[role] = header.index(name)
    return found


def choose_columns(
    sheet: Sheet, needed: Sequence[str], options: ReadOptions, optional: Sequence[str] = ()
) -> dict[str, int]:
    """The position of each needed role, and of those optional ones that are named."""
    found = named_columns(sheet, [*needed, *optional], options)
    missing = [role for role in needed if role not in found]
    usable = usable_columns(sheet)
    free = [n for n in usable if n not in found.values()]
    in_usual_order = all(
        usable[n : n + 1] == [found[role]] for n, role in enumerate(needed) if role in found
    )
    # Beside a user and an item found by name, any of several other columns might be the rating.
    by_position = sheet.header is None or (in_usual_order and missing != ["rating"])
    if missing and len(free) != len(missing) and not (by_position and len(free) > len(missing)):
        has = f"the columns {sheet.header[:12]}" if sheet.header else f"{sheet.width} column(s)"
        raise InputError(
            f"Cannot find the {missing[-1]} column: {sheet.name} has {has}, and "
            f"{', '.join(needed)} are needed. If it is there, name it with --{missing[-1]}-column."
        )
    found |= dict(zip(missing, free, strict=False))
    return {role: found[role] for role in (*needed, *optional) if role in found}


def usable_columns(sheet: Sheet) -> list[int]:
    """All but those without a name in a header, such as the row numbers that pandas saves."""
    if sheet.header is None:
        return list(range(sheet.width))
    nameless = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
    return [n for n, name in enumerate(sheet.header) if not nameless.fullmatch(name)]


def described(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{role} from {label}" for role, label in labels.items())


def _refuse_rival_ratings(sheet: Sheet, header: list[str], name: str) -> None:
    """Beside `my_score`, a column called `score` may well be the item's average."""
    own = [other for other in header if other in OWN_RATINGS]
    if own and name not in OWN_RATINGS:
        one, other = (sheet.label(header.index(each)) for each in (name, own[0]))
        raise InputError(
            f"{sheet.name}: the ratings could be in {one} or {other}. "
            "Name the right one with --rating-column."
        )


def _position(sheet: Sheet, role: str, name: str) -> int:
    header = sheet.header or []
    if name in header:
        return header.index(name)
    if name.isdecimal() and 1 <= int(name) <= sheet.width:
        return int(name) - 1
    if plain(name) in (plain_header := [plain(other) for other in header]):
        return plain_header.index(plain(name))
    has = f"the columns {header[:12]}" if header else f"no header and {sheet.width} columns"
    raise InputError(f"--{role}-column is {name!r}, but {sheet.name} has {has}.")
