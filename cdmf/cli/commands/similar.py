from typing import Any

import click

from cdmf.cli.flags import flags_of
from cdmf.cli.output import OutputOptions, short_n
from cdmf.errors import InputError
from cdmf.model.questions import ListOptions


@short_n
@click.command("similar")
@click.argument("model")
@click.option("--item", metavar="ID", help="An item's id, or its title.")
@click.option("--user", metavar="ID", help="A user's id.")
@flags_of(ListOptions, OutputOptions)
def command(model: str, item: str | None, user: str | None, **flags: Any) -> None:
    """List the items nearest to one item, or the users nearest to one user."""
    output, n = OutputOptions.pick(flags), ListOptions.pick(flags).n
    if (item is None) == (user is None):
        raise InputError("Give one of --item and --user.")

    from cdmf.model.estimator import load

    estimator = load(model)
    nearest = estimator.similar_items(item, n) if user is None else estimator.similar_users(user, n)
    output.write(nearest)
