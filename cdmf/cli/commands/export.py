from typing import Any

import click

from cdmf.cli.flags import flags_of
from cdmf.model.questions import ExportOptions


@click.command("export")
@click.argument("model")
@click.option("--out", metavar="DIR", help="Write the files here (MODEL/export).")
@flags_of(ExportOptions)
def command(model: str, out: str | None, **flags: Any) -> None:
    """Write the factors, biases and communities, with their ids, for other programs."""
    options = ExportOptions.pick(flags)

    from cdmf.model.estimator import load

    for path in load(model).export(out or f"{model}/export", **options.given()):
        click.echo(path)
