from typing import Any

import click

from cdmf.cli.flags import flags_of
from cdmf.cli.output import OutputOptions, short_n, threads_flag
from cdmf.data.read_options import ReadOptions
from cdmf.model.questions import FILTERS, RecommendOptions


@short_n
@click.command("recommend")
@click.argument("model")
@click.option("--user", "users", metavar="ID", multiple=True, help="For this user; repeatable.")
@click.option("--ratings", metavar="FILE", help="For the new people whose ratings these are.")
@flags_of(RecommendOptions)
@click.option("--item", "items", metavar="ID", multiple=True, help="Only among these; repeatable.")
@click.option("--exclude-item", "exclude_items", metavar="ID", multiple=True, help="Not these.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only items with one of these.")
@click.option(
    "--exclude-tag", "exclude_tags", metavar="TAG", multiple=True, help="No items with these."
)
@threads_flag
@flags_of(OutputOptions, ReadOptions)
def command(
    model: str, users: tuple[str, ...], ratings: str | None, threads: int | None, **flags: Any
) -> None:
    """List the best items that a user has not rated.

    Without --user or --ratings, every user gets a list. With --ratings the saved model is not
    changed, and the file needs only the columns item and rating.
    """
    output, options = OutputOptions.pick(flags), RecommendOptions.pick(flags)
    asked: dict[str, Any] = options.given() | {name: flags[name] or None for name in FILTERS}

    from cdmf.data.reading.ratings import read_own_ratings
    from cdmf.model.estimator import load

    estimator = load(model, threads)
    if ratings is not None:
        table = read_own_ratings(ratings, **ReadOptions.pick(flags).given())
        estimator = estimator.fold_in(table)
        lists = estimator.recommend(list(users) or table["user"].unique(), **asked)
        output.write(lists.assign(community=estimator.community_of(lists["user"])))
    elif users:
        output.write(estimator.recommend(list(users), **asked))
    else:
        output.write(estimator.recommend_in_pieces(**asked))
