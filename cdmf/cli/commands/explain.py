import json
from typing import Any

import click

from cdmf.cli.flags import flags_of
from cdmf.cli.output import short_n
from cdmf.model.questions import ExplainOptions


@short_n
@click.command("explain")
@click.argument("model")
@click.option("--user", metavar="ID", required=True, help="A user's id.")
@click.option("--item", metavar="ID", required=True, help="An item's id, or its title.")
@flags_of(ExplainOptions)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(model: str, user: str, item: str, as_json: bool, **flags: Any) -> None:
    """Say why the model predicts what it does for one user and item."""
    n = ExplainOptions.pick(flags).n

    from cdmf.cli.explanation import print_explanation
    from cdmf.model.estimator import load

    explanation = load(model).explain(user, item, n)
    if as_json:
        click.echo(json.dumps(explanation.to_dict(), allow_nan=False))
    else:
        print_explanation(explanation)
