"""Settings of a comparison, and the trials that a grid of values makes."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from cdmf.errors import InputError
from cdmf.options import Options, option
from cdmf.settings import Settings

MOST_TRIALS = 10_000


@dataclasses.dataclass(frozen=True)
class TrialOptions(Options):
    sample_users: int | None = option(
        None, "Use only this many users, chosen at random (all).", within=(1, 2**31 - 1)
    )
    liked: float | None = option(
        None,
        "The least rating that counts as liked, for accuracy, precision and recall (3.5 of 5).",
        within=(-1e100, 1e100),
    )


def grid_trials(values: Mapping[str, Any]) -> list[Settings]:
    """Every combination of these settings, each of which is one value or a list of them."""
    axes = {name: _distinct(name, value) for name, value in values.items()}
    count = math.prod(map(len, axes.values()))
    if count > MOST_TRIALS:
        raise InputError(f"That grid has {count:,} trials, and the most is {MOST_TRIALS:,}.")
    combinations = itertools.product(*axes.values())
    return [Settings.of(dict(zip(axes, chosen, strict=True))) for chosen in combinations]


def _distinct(name: str, value: Any) -> list[Any]:
    listed = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    checked = [getattr(Settings.of({name: each}), name) for each in listed]
    if not checked:
        raise InputError(f"{name} has no values to try.")
    return list(dict.fromkeys(checked))
