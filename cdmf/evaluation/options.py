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

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(way is not None for way in (self.test, self.holdout, self.folds)) > 1:
            raise InputError("Choose one of --test, --holdout and --folds.")
