"""The folder that a run saves into, and keeps its checkpoints in until then."""

import itertools
import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cdmf.errors import DivergedError, InputError
from cdmf.model.storage import check_destination
from cdmf.paths import user_path
from cdmf.training.resuming import Unfinished

log = logging.getLogger(__name__)

RUNS = Path("runs")


@contextmanager
def destination(out: str | None, overwrite: bool, resume: bool = False) -> Iterator[Path]:
    """`out`, checked before any work is done, or a numbered folder."""
    if out == "":  # an unset shell variable, which would mean the working folder
        raise InputError("--out is empty. Name a folder.")
    with ExitStack() as stack:
        if out is None:
            check_destination(RUNS, overwrite=True)
            folder = _latest_unfinished() if resume else _claim_number()
            made = [folder, RUNS]
        else:
            folder = user_path(out)
            check_destination(folder, overwrite)
            made = [path for path in (folder, *folder.parents) if not path.exists()]
        stack.callback(_remove_empty, made)
        stack.enter_context(_holding(Unfinished(folder), overwrite, resume))
        yield folder


def mention_stale_files(folder: Path) -> None:
    """For a folder whose model has just been replaced."""
    for name, writer in (("report.html", "report"), ("export", "export --overwrite")):
        if (folder / name).exists():
            log.warning(f"{folder / name} is of the earlier model; `cdmf {writer}` renews it.")


@contextmanager
def _holding(run: Unfinished, overwrite: bool, resume: bool) -> Iterator[None]:
    """Keep other runs out, and afterwards leave only checkpoints that are worth resuming."""
    folder = run.path.parent
    if resume and not run.path.is_dir():
        raise InputError(f"{folder} holds no unfinished run to resume.")
    try:
        run.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(run.path / "lock", blocking=False).acquire()
    except Timeout:
        raise InputError(f"Another run is at work in {folder}.") from None
    except OSError as error:
        raise InputError(f"Cannot save the model in {folder}: {error}") from error
    is_over = False
    try:
        with lock:
            if run.has_progress() and not (resume or overwrite):
                raise InputError(
                    f"{folder} holds an unfinished run. Go on with --resume, or --overwrite it."
                )
            yield
        is_over = True
    except BaseException as error:
        is_over = isinstance(error, DivergedError) or not run.has_progress()
        if not is_over and not isinstance(error, InputError):
            log.warning(f"The run in {folder} is unfinished. Repeat it with --resume to go on.")
        raise
    finally:
        if is_over:
            shutil.rmtree(run.path, ignore_errors=True)


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _numbers() -> list[int]:
    return sorted(int(path.name) for path in RUNS.glob("*") if path.name.isdecimal())


def _latest_unfinished() -> Path:
    for number in reversed(_numbers()):
        if Unfinished(RUNS / str(number)).path.is_dir():
            return RUNS / str(number)
    raise InputError(f"There is no unfinished run to resume under {RUNS}/. Name its --out.")


def _claim_number() -> Path:
    """Making the folder at once keeps two runs that start together apart."""
    for number in itertools.count(max(_numbers(), default=0) + 1):
        with suppress(FileExistsError):
            (RUNS / str(number)).mkdir(parents=True)
            break
    return RUNS / str(number)
