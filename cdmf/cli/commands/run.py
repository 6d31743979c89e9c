import dataclasses
from pathlib import Path
from typing import Any

import click

from cdmf.cli.config import config_flag, with_config
from cdmf.cli.flags import flags_of
from cdmf.data.read_options import ReadOptions
from cdmf.evaluation.options import EvaluationOptions
from cdmf.options import Options, option
from cdmf.settings import Settings
from cdmf.training.resources import Resources


@dataclasses.dataclass(frozen=True)
class RunOptions(Options):
    items: str | None = option(None, "Items' titles and tags.", metavar="FILE")
    out: str | None = option(
        None, "Save the model here (a new numbered folder under runs/).", metavar="DIR"
    )
    overwrite: bool = option(False, "Replace the model that is in --out.")
    json: bool = option(False, "Print the summary as one JSON object.")


@click.command("run")
@click.argument("data", required=False)
@config_flag
@flags_of(RunOptions, EvaluationOptions, Settings, Resources, ReadOptions)
def command(config: Path | None, **flags: Any) -> None:
    """Train on the ratings in DATA, score the model and save it.

    Without DATA, a built-in synthetic sample is used.
    """
    values = with_config(flags, config)
    run, scoring, settings = (
        RunOptions.pick(values),
        EvaluationOptions.pick(values),
        Settings.pick(values),
    )
    resources, reading = Resources.pick(values), ReadOptions.pick(values)

    from cdmf.cli.destination import destination
    from cdmf.cli.inputs import read_inputs
    from cdmf.cli.summary import print_summary, summarise
    from cdmf.evaluation.run import evaluate_and_fit
    from cdmf.evaluation.splits import splits
    from cdmf.model.pipeline import fit
    from cdmf.model.storage import save_model
    from cdmf.progress import Stopwatch
    from cdmf.threads import available_threads
    from cdmf.training.engines.choose import open_engine

    timed = Stopwatch()
    with destination(run.out, run.overwrite) as folder:
        with timed("reading"):
            threads = resources.threads or available_threads()
            inputs = read_inputs(values.get("data"), run.items, scoring.test, reading, threads)
        with open_engine(resources) as engine:
            where = engine.describe()
            click.echo(f"Running {where}.", err=True)
            fitted = evaluate_and_fit(
                inputs.ratings,
                splits(inputs.ratings, inputs.test, scoring, settings.seed),
                lambda train: fit(train, inputs.items, settings, engine),
                engine.threads,
                timed,
            )
        with timed("saving"):
            save_model(fitted, folder, run.overwrite)
    print_summary(summarise(inputs, fitted, folder, where, timed), run.json)
