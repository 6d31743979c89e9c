import logging
from typing import Any

import click

from cdmf.cli.flags import flags_of
from cdmf.cli.output import OutputOptions, threads_flag
from cdmf.data.read_options import ReadOptions

log = logging.getLogger(__name__)


@click.command("predict")
@click.argument("model")
@click.argument("pairs")
@click.option(
    "--coverage", type=float, help="The chance that an accurate model's interval holds (0.9)."
)
@threads_flag
@flags_of(OutputOptions, ReadOptions)
def command(
    model: str, pairs: str, coverage: float | None, threads: int | None, **flags: Any
) -> None:
    """Predict a rating for each user and item in PAIRS."""
    output, reading = OutputOptions.pick(flags), ReadOptions.pick(flags)

    from cdmf.data.reading.pairs import read_pairs
    from cdmf.model.estimator import load

    estimator, asked = load(model, threads), read_pairs(pairs, **reading.given())
    table = estimator.predict_table(asked["user"], asked["item"], coverage)
    for role in ("user", "item"):
        if len(unknown := table.loc[~table[f"known_{role}"], role]):
            log.warning(
                f"{len(unknown):,} of {len(table):,} pairs have an unknown {role}, "
                f"such as {str(unknown.iloc[0])!r}."
            )
    output.write(table)
