import sys
from typing import Any

import click

from cdmf.cli.flags import flags_of
from cdmf.data.read_options import ReadOptions


@click.command("predict")
@click.argument("model")
@click.argument("pairs")
@flags_of(ReadOptions)
def command(model: str, pairs: str, **flags: Any) -> None:
    """Predict a rating for each user and item in PAIRS."""
    from cdmf.data.reading.pairs import read_pairs
    from cdmf.model.estimator import load

    estimator = load(model)
    asked = read_pairs(pairs, **ReadOptions.pick(flags).given())
    estimator.predict_table(asked["user"], asked["item"]).to_csv(sys.stdout, index=False)
