import dataclasses
import logging
from pathlib import Path
from typing import Any

import click

from cdmf.cli.flags import flags_of
from cdmf.cli.output import threads_flag
from cdmf.data.read_options import ReadOptions
from cdmf.errors import InputError
from cdmf.options import Options, option
from cdmf.paths import user_path

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class UpdateOptions(Options):
    items: str | None = option(None, "Titles and tags, of new items or old.", metavar="FILE")
    out: str | None = option(None, "Save here, and leave MODEL as it is.", metavar="DIR")
    overwrite: bool = option(False, "Replace the model that is in --out.")


@click.command("update")
@click.argument("model")
@click.argument("data")
@threads_flag
@flags_of(UpdateOptions, ReadOptions)
def command(model: str, data: str, threads: int | None, **flags: Any) -> None:
    """Add the users, items and ratings in DATA to MODEL, without a refit.

    If the update fails, MODEL is as it was.
    """
    options, reading = UpdateOptions.pick(flags), ReadOptions.pick(flags)

    from cdmf.cli.destination import mention_stale_files
    from cdmf.cli.inputs import read_inputs
    from cdmf.model.estimator import load
    from cdmf.model.storage import MANIFEST, check_destination, save_model
    from cdmf.model.updating import updated
    from cdmf.report.text import counted

    folder = user_path(options.out or model)
    overwrite = options.overwrite or options.out is None
    check_destination(folder, overwrite)
    manifest = _contents(folder / MANIFEST)
    estimator = load(model, threads)
    inputs = read_inputs(data, options.items, None, reading, estimator.threads_)
    table, fitted = inputs.ratings.table(), estimator.fitted_
    result = updated(fitted, table, inputs.items, estimator.derived_, estimator.threads_)
    if _contents(folder / MANIFEST) != manifest:
        raise InputError(f"Something else changed {folder} meanwhile. Run the update again.")
    save_model(result, folder, overwrite)
    old, new = fitted.ratings, result.ratings
    added = len(new) - len(old)
    click.echo(
        f"Added {counted(added, 'rating')}, {counted(len(new.users) - len(old.users), 'user')} "
        f"and {counted(len(new.items) - len(old.items), 'item')}. Saved the model in {folder}"
    )
    if repeats := len(table) - added:
        log.info(f"The model had {counted(repeats, 'pair')} already; the latest rating counts.")
    mention_stale_files(folder)


def _contents(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
