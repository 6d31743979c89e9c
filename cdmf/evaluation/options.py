"""Settings of an evaluation."""

import dataclasses

from cdmf.errors import InputError
from cdmf.options import Options, option

USUAL_HOLDOUT = 0.1


@dataclasses.dataclass(frozen=True)
class EvaluationOptions(Options):
    test: str | None = option(None, "Score on the ratings in this file.", metavar="FILE")
    holdout: float | None = option(
        None, "Score on this share of the ratings; 0 skips scoring (0.1).", within=(0, 0.99)
    )
    folds: int | None = option(None, "Cross-validate with this many folds.", within=(2, 1000))
    split: str | None = option(
        None, "Hold out ratings at random, or the latest (random).", choices=("random", "time")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(way is not None for way in (self.test, self.holdout, self.folds)) > 1:
            raise InputError("Choose one of --test, --holdout and --folds.")
        if self.split == "time" and (self.test or self.folds):
            raise InputError("--split time goes with --holdout, not with --test or --folds.")


@dataclasses.dataclass(frozen=True)
class ListScoring(Options):
    top: int | None = option(
        None, "Also score each user's list of this many items.", within=(1, 10**6), metavar="N"
    )
    relevant: float | None = option(
        None,
        "With --top: the least test rating that counts as liked (the scale's top quarter).",
        within=(-1e100, 1e100),
        metavar="RATING",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.relevant is not None and self.top is None:
            raise InputError("--relevant goes with --top.")
