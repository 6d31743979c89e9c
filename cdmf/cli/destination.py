"""The folder that a run saves into."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cdmf.model.storage import check_destination

RUNS = Path("runs")


@contextmanager
def destination(out: str | None, overwrite: bool) -> Iterator[Path]:
    """`out`, checked before any work is done, or a new numbered folder."""
    if out is not None:
        folder = Path(out).expanduser()
        check_destination(folder, overwrite)
        yield folder
        return
    check_destination(RUNS, overwrite=True)
    folder = _claim_number()
    try:
        yield folder
    finally:
        with suppress(OSError):  # only empty folders go
            folder.rmdir()
            RUNS.rmdir()


def _claim_number() -> Path:
    """Making the folder at once keeps two runs that start together apart."""
    taken = [int(path.name) for path in RUNS.glob("*") if path.name.isdecimal()]
    for number in itertools.count(max(taken, default=0) + 1):
        with suppress(FileExistsError):
            (RUNS / str(number)).mkdir(parents=True)
            break
    return RUNS / str(number)
