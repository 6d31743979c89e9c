import dataclasses
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cdmf.cli.commands.run import RunOptions
from cdmf.cli.config import config_flag, with_config
from cdmf.cli.flags import flags_of
from cdmf.data.read_options import ReadOptions
from cdmf.errors import InputError
from cdmf.evaluation.options import EvaluationOptions
from cdmf.evaluation.trial_options import TrialOptions, grid_trials
from cdmf.options import Options, as_toml, option
from cdmf.paths import user_path
from cdmf.settings import Settings
from cdmf.training.resources import Resources

if TYPE_CHECKING:
    from cdmf.evaluation.compare import Comparison


@dataclasses.dataclass(frozen=True)
class ResultOptions(Options):
    items: str | None = option(None, "Items' titles and tags.", metavar="FILE")
    out: str | None = option(None, "Write the results here (a new folder).", metavar="DIR")
    overwrite: bool = option(False, "Replace the results that are in --out.")


class _Several(click.ParamType):
    """Values of one type, with commas between them."""

    def __init__(self, each: click.ParamType) -> None:
        self.each, self.name = each, each.name

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"{self.each.get_metavar(param, ctx) or self.name.upper()},..."

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return [self.each.convert(part.strip(), param, ctx) for part in value.split(",")]


def _settings_take_lists(command: click.Command) -> click.Command:
    for flag in command.params:
        if isinstance(flag, click.Option) and flag.name in Settings.names():
            flag.multiple, flag.callback = True, _joined
            flag.type = flag.type if flag.is_flag else _Several(flag.type)
    return command


def _joined(ctx: click.Context, flag: click.Parameter, given: Any) -> list[Any] | None:
    lists = (each if isinstance(each, list) else [each] for each in given or ())
    return [value for values in lists for value in values] or None


@_settings_take_lists
@click.command("compare")
@click.argument("data", required=False)
@config_flag
@flags_of(ResultOptions, EvaluationOptions, TrialOptions, Settings, Resources, ReadOptions)
def command(config: Path | None, out: str | None, overwrite: bool | None, **flags: Any) -> None:
    """Score solvers, or a grid of any settings, on the same folds of DATA.

    A setting takes several values, as in `--solver fpsg,pmf --rank 16,64` or `--isolated
    --no-isolated`, and every combination is tried. With nothing to vary, every solver is. Scoring
    is on five folds, unless --folds, --holdout or --test is given.
    """
    # A config file of `cdmf run` serves here too; where it saves its model is no concern of ours.
    values = with_config(dict.fromkeys(RunOptions.names()) | flags, config)
    grid_trials({name: values[name] for name in Settings.names() if name in values})
    scoring, options = EvaluationOptions.pick(values), TrialOptions.pick(values)
    resources, reading = Resources.pick(values), ReadOptions.pick(values)
    if "cluster" in values:
        raise InputError("compare sends no job to a cluster. Run it on the head, with --ray auto.")

    from cdmf.cli.inputs import read_inputs
    from cdmf.cli.results import results_folder
    from cdmf.evaluation.compare import compare_trials, planned_trials
    from cdmf.training.engines.choose import open_engine

    folder = results_folder(out, "comparison", bool(overwrite))
    sources = {"data": values.get("data"), "items": RunOptions.pick(values).items}
    threads = resources.threads_here
    _, ratings, items, test = read_inputs(
        sources["data"], sources["items"], scoring.test, reading, threads
    )
    trials = planned_trials(values, items)
    with open_engine(resources) as engine:
        click.echo(f"Running {engine.describe()}.", err=True)
        comparison = compare_trials(trials, ratings, items, test, scoring, options, engine)
    read_with = {name: values[name] for name in ReadOptions.names() if name in values}
    _save(comparison, _local(sources) | read_with | comparison.best, folder)
    _print(comparison)
    click.echo(f"Wrote the tables, the plot and the best settings to {folder}. To train with them:")
    data = "" if not sources["data"] or "data" in _local(sources) else " DATA"
    click.echo(f"  cdmf run{data} --config {shlex.quote(str(folder / 'best.toml'))}")


def _print(comparison: "Comparison") -> None:
    from cdmf.cli.results import print_results

    table = comparison.table.sort_values("rmse", kind="stable")
    shown = table[[*comparison.varied, "rmse", "rmse_std", "mae", "accuracy", "seconds"]]
    as_typed = {name: shown[name].astype("string") for name in comparison.varied}
    print_results(shown.assign(**as_typed))


def _local(sources: dict[str, str | None]) -> dict[str, str]:
    """Those that are files here, by their full paths. An address may hold a password."""
    named = {name: str(source) for name, source in sources.items() if source}
    paths = {name: user_path(text) for name, text in named.items() if "://" not in text}
    return {name: str(path.resolve()) for name, path in paths.items() if path.exists()}


def _save(comparison: "Comparison", best: dict[str, Any], folder: Path) -> None:
    from cdmf.cli.results import save_figure
    from cdmf.data.writing import replacing, write_table
    from cdmf.report.comparisons import comparison_plot

    write_table(comparison.table, folder / "comparison.csv")
    write_table(comparison.folds, folder / "folds.csv")
    with replacing(folder / "best.toml") as file:
        file.write(as_toml(best))
    save_figure(comparison_plot(comparison), folder / "comparison.png")
