"""What an unfinished run keeps on disk, so that `--resume` can go on from there."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdmf.atomic import arrays_folder, publish
from cdmf.data.ratings import Ratings
from cdmf.errors import InputError
from cdmf.records import read_tree, write_tree
from cdmf.training.checkpoints import Checkpoints, Snapshot
from cdmf.training.engines.base import Engine

log = logging.getLogger(__name__)

Identity = dict[str, dict[str, Any]]  # "data" and "settings", each by name


class Unfinished:
    """A sub-folder of the run's folder. Its note says which run the rest belongs to."""

    def __init__(self, run_folder: Path) -> None:
        self.path = run_folder / "cdmf-checkpoint"
        self.note = self.path / "run" / "note.json"

    def has_progress(self) -> bool:
        return self.note.exists()

    def clear(self) -> None:
        self.note.unlink(missing_ok=True)
        for fit in self.path.glob("fit-*"):
            shutil.rmtree(fit)

    def write_note(self, identity: Identity, **more: Any) -> None:
        publish(self.note, lambda _: identity | more)

    def read_note(self) -> dict[str, Any]:
        return self.read(self.note, lambda note, _: note)

    def require_same(self, identity: Identity) -> None:
        note = self.read_note()
        was, now = note["settings"], identity["settings"]
        changes = [
            f"{name} was {was.get(name, 'unset')} and is now {now.get(name, 'unset')}"
            for name in was | now
            if was.get(name) != now.get(name)
        ] or [
            f"the {name} have changed"
            for name in note["data"] | identity["data"]
            if note["data"].get(name) != identity["data"].get(name)
        ]
        if changes:
            raise InputError(
                f"Cannot resume the run in {self.path.parent}: {'; '.join(changes)}. "
                "Give the same data and settings, or start afresh without --resume."
            )

    def read(self, manifest: Path, parse: Callable[[Any, Path], Any]) -> Any:
        try:
            contents = json.loads(manifest.read_bytes())
            return parse(contents, arrays_folder(manifest.parent, contents))
        except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
            raise InputError(
                f"The checkpoint in {self.path} is damaged ({error}). Start afresh, with "
                "--overwrite in place of --resume."
            ) from error


class SavedCheckpoints(Checkpoints):
    """The latest snapshot of each of a run's fits, on disk.

    `identify` reads all the data, so a run that takes no checkpoint never calls it.
    """

    def __init__(
        self, run: Unfinished, identify: Callable[[], Identity], resume: bool, every: float | None
    ) -> None:
        super().__init__(every)
        self._run, self._identify, self._fit = run, identify, 0
        self._resumes = resume and run.has_progress()
        if self._resumes:
            run.require_same(identify())
        elif resume:
            log.info("The run stopped before its first checkpoint, so it starts again.")

    def serve(self, engine: Engine) -> None:
        """Keep the checkpoints of this engine's fits from now on."""
        if self._resumes:
            engine.nodes = self._run.read_note()["nodes"]  # the default community count follows it
        else:
            self._run.clear()
        engine.checkpoints, self._nodes = self, engine.nodes

    @property
    def _manifest(self) -> Path:
        return self._run.path / f"fit-{self._fit}" / "state.json"

    def next_fit(self) -> None:
        super().next_fit()
        self._fit += 1

    def latest(self) -> Snapshot | None:
        if not self._manifest.exists():
            return None
        return self._run.read(
            self._manifest, lambda contents, arrays: Snapshot(*read_tree(contents["state"], arrays))
        )

    def keep(self, snapshot: Snapshot) -> None:
        try:
            if not self._run.has_progress():
                self._run.write_note(self._identify(), nodes=self._nodes)
            publish(self._manifest, lambda arrays: {"state": write_tree(snapshot, arrays, "state")})
        except OSError as error:
            log.warning(f"Could not write a checkpoint, and training goes on: {error}")


def identity(settings: dict[str, Any], data: dict[str, Ratings | pd.DataFrame | None]) -> Identity:
    digests = {name: _digest(each) for name, each in data.items() if each is not None}
    return {"settings": settings | {"cdmf's version": version("cdmf")}, "data": digests}


def _digest(data: Ratings | pd.DataFrame) -> str:
    if isinstance(data, Ratings):
        ids = (pd.util.hash_array(side.ids.to_numpy()) for side in (data.users, data.items))
        arrays = [*ids, data.matrix.indptr, data.matrix.indices, data.matrix.data]
        arrays += [] if data.timestamps is None else [data.timestamps]
    else:
        lists_as_text = data.astype({name: str for name in data if data[name].dtype == object})
        arrays = [pd.util.hash_pandas_object(lists_as_text, index=False).to_numpy()]
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()
