from pathlib import Path
from typing import Any

import click

from cdmf.cli.flags import flags_of
from cdmf.data.read_options import ReadOptions


@click.command("report")
@click.argument("model")
@click.option("--out", metavar="FILE", help="Write the page here (MODEL/report.html).")
@click.option("--user", "users", metavar="ID", multiple=True, help="Add this user; repeatable.")
@click.option("--test", metavar="FILE", help="Score on these ratings, in place of the run's.")
@flags_of(ReadOptions)
def command(
    model: str, out: str | None, users: tuple[str, ...], test: str | None, **flags: Any
) -> None:
    """Write a web page on the communities and the errors.

    It says who the communities are, whether they are real, and where the model is weak.
    """
    from cdmf.data.reading.ratings import read_ratings
    from cdmf.report.inspection import inspect

    held_out = None if test is None else read_ratings(test, **ReadOptions.pick(flags).given())
    look, path = inspect(model, held_out), Path(model, "report.html") if out is None else out
    look.write_report(path, users)
    click.echo(f"{look}\n\nWrote {path}")
