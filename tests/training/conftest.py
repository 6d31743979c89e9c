import logging
from contextlib import contextmanager

import pytest


@pytest.fixture
def predictions(small):
    """A model's predictions for all of `small`, as bytes."""
    return lambda model: model.predict(small.ratings["user"], small.ratings["item"]).tobytes()


@pytest.fixture
def after_epochs(caplog):
    """Within it, `action()` interrupts training once each of `counts` epochs have been run."""
    caplog.set_level(logging.INFO, "cdmf")

    @contextmanager
    def interrupting(counts, action):
        epochs = []

        def watch(record):
            if record.getMessage().startswith("Epoch"):
                epochs.append(record)
                if len(epochs) in counts:
                    action()
            return True

        logger = logging.getLogger("cdmf.progress")
        logger.addFilter(watch)
        try:
            yield epochs
        finally:
            logger.removeFilter(watch)

    return interrupting
