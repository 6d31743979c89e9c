"""Declare a setting once; the command line, the config file and the checks all derive from it."""

import dataclasses
import difflib
import json
import numbers
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from cdmf.errors import InputError

_ACCEPTED: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text"),
}


@dataclasses.dataclass(frozen=True)
class Rule:
    """What a setting means and which values it takes."""

    help: str
    choices: Sequence[str] | None = None
    within: tuple[float, float] | None = None
    metavar: str | None = None


def option(default: Any, help: str, **rule: Any) -> Any:
    """A field of an `Options` class, typed bool, int, float or str, and perhaps `| None`."""
    return dataclasses.field(default=default, metadata={"rule": Rule(help, **rule)})


@dataclasses.dataclass(frozen=True)
class Options:
    """A group of settings, checked when it is made."""

    def __post_init__(self) -> None:
        for name, kind, default, rule in self.declared():
            value = getattr(self, name)
            checked = default if value is None else _checked(name, value, kind, rule)
            object.__setattr__(self, name, checked)

    @classmethod
    def declared(cls) -> list[tuple[str, Any, Any, Rule]]:
        """Each setting's name, type, default and rule."""
        return [
            (f.name, (*typing.get_args(f.type), f.type)[0], f.default, f.metadata["rule"])
            for f in dataclasses.fields(cls)
        ]

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From values that must all belong to this group."""
        refuse_unknown(values, cls.names())
        return cls(**values)

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """From values that may belong to other groups too."""
        return cls(**{name: values[name] for name in cls.names() if name in values})

    def given(self) -> dict[str, Any]:
        """The settings that have a value."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def with_defaults(self, **defaults: Any) -> Self:
        """A copy in which unset settings take these values."""
        return self.of(defaults | self.given())


def refuse_unknown(names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise InputError(f"There is no setting {name!r}.{hint}")


def as_toml(values: Mapping[str, Any]) -> bytes:
    """Settings as a config file. JSON's numbers, booleans and strings are TOML's too."""
    lines = (f"{name} = {json.dumps(x, ensure_ascii=False)}\n" for name, x in values.items())
    return "".join(lines).encode(errors="replace")


def _checked(name: str, value: Any, kind: type, rule: Rule) -> Any:
    accepted, described = _ACCEPTED[kind]
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise InputError(f"{name} must be {described}, not {value!r}.")
    if rule.choices and value not in rule.choices:
        raise InputError(f"{name} must be one of {', '.join(rule.choices)}, not {value!r}.")
    value = kind(value)
    if rule.within and not rule.within[0] <= value <= rule.within[1]:
        low, high = rule.within
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {value!r}.")
    return value
