"""What `cdmf explain` says."""

import click

from cdmf.cli.tables import print_frame, print_table, printable
from cdmf.model.explaining import Explanation


def print_explanation(explanation: Explanation) -> None:
    title = f" ({explanation.title})" if explanation.title else ""
    click.echo(printable(f"User {explanation.user} and item {explanation.item}{title}") + "\n")
    rows = []
    for name, value in explanation.parts.items():
        if value or name != "clipping":
            rows.append((name.replace("_", " "), value))
        if name == "taste":
            rows += [(f"  of which {tag}", share) for tag, share in explanation.tags.items()]
    print_table(["Part", "Rating"], [*rows, ("predicted", explanation.rating)])
    if explanation.own_rating is not None:
        click.echo(f"They rated it {explanation.own_rating:g} themselves.\n")
    click.echo("Their ratings that move this prediction most:\n")
    print_frame(explanation.because)
    opinion = explanation.community
    print_table(
        ["Who rated the item", "Ratings", "Mean"],
        [
            (f"their community, {opinion['community']}", opinion["ratings"], opinion["mean"]),
            ("everyone", opinion["all_ratings"], opinion["all_mean"]),
        ],
    )
