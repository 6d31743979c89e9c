import dataclasses
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cdmf.cli.commands.compare import ResultOptions
from cdmf.cli.flags import flags_of
from cdmf.data.read_options import ReadOptions
from cdmf.errors import InputError
from cdmf.options import Options, option
from cdmf.settings import Settings
from cdmf.training.resources import Resources

if TYPE_CHECKING:
    from cdmf.evaluation.papers.lab import Exhibit


@dataclasses.dataclass(frozen=True)
class ReproduceOptions(Options):
    quick: bool = option(False, "Fewer folds, iterations and points: the trends, not the figures.")
    only: str | None = option(
        None, "Run just these of the paper's experiments.", metavar="NAME,..."
    )
    seed: int = option(0, "Seeds every random choice.")


@click.command("reproduce")
@click.argument("paper", type=click.Choice(["cdmf", "qgscd", "pmf"]))
@click.argument("data", required=False)
@flags_of(ReproduceOptions, ResultOptions, Resources, ReadOptions)
def command(paper: str, data: str | None, **flags: Any) -> None:
    """Run a paper's experiments on DATA, and show its published figures beside ours.

    The papers used MovieLens: 25M for cdmf, ml-latest-small for qgscd, and 100K for pmf.
    """
    options, results = ReproduceOptions.pick(flags), ResultOptions.pick(flags)
    resources, reading = Resources.pick(flags), ReadOptions.pick(flags)
    seed = Settings(seed=options.seed).seed

    from cdmf.cli.inputs import read_inputs
    from cdmf.cli.results import results_folder
    from cdmf.evaluation.papers.lab import Lab
    from cdmf.training.engines.choose import open_engine

    experiments = importlib.import_module(f"cdmf.evaluation.papers.{paper}_paper").EXPERIMENTS
    names = [name.strip() for name in options.only.split(",")] if options.only else experiments
    if unknown := [name for name in names if name not in experiments]:
        raise InputError(f"{paper} has no experiment {unknown[0]!r}: {', '.join(experiments)}.")
    folder = results_folder(results.out, f"reproduced-{paper}", results.overwrite)
    threads = resources.threads_here
    inputs = read_inputs(data, results.items, None, reading, threads)
    with open_engine(resources) as engine:
        click.echo(f"Running {engine.describe()}.", err=True)
        quick = " Quick mode cuts the paper's protocol short." * options.quick
        click.echo(f"Published figures are in brackets.{quick}\n")
        lab = Lab(inputs.ratings, inputs.items, engine, seed, options.quick)
        for name in names:
            for exhibit in experiments[name](lab):
                _present(exhibit, folder)
    click.echo(f"Wrote the tables and figures to {folder}")


def _present(exhibit: "Exhibit", folder: Path) -> None:
    from cdmf.cli.results import print_results, published_in_brackets, save_figure
    from cdmf.data.writing import write_table
    from cdmf.report.comparisons import chart_plot

    click.echo(f"{exhibit.title}\nThe paper: {exhibit.paper}\n")
    print_results(published_in_brackets(exhibit.table).rename(index=str).reset_index())
    write_table(exhibit.table.reset_index(), folder / f"{exhibit.name}.csv")
    if exhibit.chart:
        save_figure(chart_plot(exhibit.title, exhibit.chart), folder / f"{exhibit.name}.png")
