"""Progress and notes, on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

_CLEAR_LINE = "\r\x1b[K"


class _Handler(logging.Handler):
    """Passing lines overwrite each other on a terminal; a log file gets one every second."""

    def __init__(self) -> None:
        super().__init__()
        self.clear = _CLEAR_LINE if sys.stderr.isatty() else ""
        self.next_passing = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        passing = getattr(record, "passing", False)
        if passing and time.monotonic() < self.next_passing:
            return
        self.next_passing = time.monotonic() + passing * (0.05 if self.clear else 1.0)
        click.echo(self.clear + record.getMessage(), err=True, nl=not (passing and self.clear))


@contextmanager
def messages_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("cdmf"), _Handler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        click.echo(handler.clear, err=True, nl=False)
