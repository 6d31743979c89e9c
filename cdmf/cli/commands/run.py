import dataclasses
from pathlib import Path
from typing import Any

import click

from cdmf.cli.config import config_flag, with_config
from cdmf.cli.flags import flags_of
from cdmf.cluster.hint import mention_cluster
from cdmf.data.read_options import ReadOptions
from cdmf.errors import InputError
from cdmf.evaluation.options import EvaluationOptions, ListScoring
from cdmf.options import Options, option
from cdmf.paths import user_path
from cdmf.settings import Settings
from cdmf.training.engines.address import ray_address
from cdmf.training.resources import Resources


@dataclasses.dataclass(frozen=True)
class RunOptions(Options):
    items: str | None = option(None, "Items' titles and tags.", metavar="FILE")
    out: str | None = option(
        None, "Save the model here (a new numbered folder under runs/).", metavar="DIR"
    )
    overwrite: bool = option(False, "Replace the model that is in --out.")
    resume: bool = option(False, "Go on with the unfinished run in --out, or the latest in runs/.")
    cluster: str | None = option(
        None, "Run as a job on the cluster that `ray up` made from this file.", metavar="FILE"
    )
    json: bool = option(False, "Print the summary as one JSON object.")


_GROUPS = RunOptions, EvaluationOptions, ListScoring, Settings, Resources, ReadOptions


@click.command("run")
@click.argument("data", required=False)
@config_flag
@flags_of(*_GROUPS)
def command(config: Path | None, **flags: Any) -> None:
    """Train on the ratings in DATA, score the model and save it.

    Without DATA, a built-in synthetic sample is used.
    """
    values = with_config(flags, config)
    for group in _GROUPS:  # before anything is read or sent
        group.pick(values)
    run = RunOptions.pick(values)
    if run.cluster and "ray" in values:
        raise InputError("Choose one of --ray and --cluster.")
    if "top" in values and values.get("holdout") == 0:
        raise InputError("--top needs test ratings, and --holdout 0 leaves none.")
    if not run.cluster and ray_address(values.get("ray")) in (None, "local"):
        mention_cluster(flags | {"config": config})

    from cdmf.cli.destination import destination, mention_stale_files
    from cdmf.cli.summary import print_summary

    with destination(run.out, run.overwrite, run.resume) as folder:
        if run.cluster:
            from cdmf.cluster.job import run_on_cluster

            cluster_file = user_path(run.cluster)
            summary = run_on_cluster(values, cluster_file, folder, run.overwrite, run.resume)
        else:
            summary = _run_here(values, run, folder)
    if run.overwrite:
        mention_stale_files(folder)
    print_summary(summary, run.json)


def _run_here(values: dict[str, Any], run: RunOptions, folder: Path) -> dict[str, Any]:
    from cdmf.cli.inputs import read_inputs
    from cdmf.cli.summary import summarise
    from cdmf.evaluation.run import evaluate_and_fit
    from cdmf.evaluation.splits import splits
    from cdmf.model.pipeline import fit
    from cdmf.model.storage import save_model
    from cdmf.progress import Stopwatch
    from cdmf.training.engines.choose import open_engine
    from cdmf.training.resuming import SavedCheckpoints, Unfinished, identity

    scoring, settings = EvaluationOptions.pick(values), Settings.pick(values)
    resources, reading = Resources.pick(values), ReadOptions.pick(values)
    timed = Stopwatch()
    with timed("reading"):
        threads = resources.threads_here
        inputs = read_inputs(values.get("data"), run.items, scoring.test, reading, threads)
    checkpoints = SavedCheckpoints(
        Unfinished(folder),
        lambda: identity(
            settings.with_preset().given() | dataclasses.replace(scoring, test=None).given(),
            {"ratings": inputs.ratings, "items": inputs.items, "test ratings": inputs.test},
        ),
        run.resume,
        resources.checkpoint_every,
    )
    with open_engine(resources) as engine:
        checkpoints.serve(engine)
        where = engine.describe()
        click.echo(f"Running {where}.", err=True)
        fitted = evaluate_and_fit(
            inputs.ratings,
            splits(inputs.ratings, inputs.test, scoring, settings.seed),
            lambda train: fit(train, inputs.items, settings, engine),
            engine.threads,
            timed,
            ListScoring.pick(values),
        )
    with timed("saving"):
        save_model(fitted, folder, run.overwrite)
    return summarise(inputs, fitted, folder, where, timed)
