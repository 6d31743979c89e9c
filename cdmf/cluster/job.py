"""`cdmf run` as a Ray job: send the data, follow the job, and bring the model back."""

import asyncio
import json
import logging
import os
import re
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import aiohttp
from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

from cdmf.cluster.head import Head
from cdmf.cluster.inputs import CONFIG, SOURCES, stage_sources, stamps, write_config
from cdmf.errors import CdmfError, InputError, TrainingError
from cdmf.model.storage import move_model
from cdmf.progress import report_progress
from cdmf.settings import Settings
from cdmf.training.resources import Resources
from cdmf.training.resuming import Identity, Unfinished

log = logging.getLogger(__name__)
logging.getLogger(JobSubmissionClient.__module__).setLevel(logging.WARNING)

_FOR_THIS_MACHINE = ("cluster", "out", "overwrite", "resume", "json")
# Ray's own lines, and those about the job's folder, which the user need not know of.
_INTERNAL_LINE = re.compile(
    r"[\d-]{10} \S+\tINFO |(Running entry|Using the|The run in).*cdmf/jobs/"
)
_SENT_FOLDER = re.compile(r"\.cdmf/jobs/\w+/input/\w+/")
_PASSING_LINE = re.compile(r"Epoch \d|.*\.\.\.$")


def run_on_cluster(
    values: dict[str, Any], cluster_file: Path, folder: Path, overwrite: bool, resume: bool
) -> dict[str, Any]:
    """Run with these flags' values, save the model in `folder`, and return the run's summary."""
    head, run = Head(cluster_file), Unfinished(folder)
    values = {name: value for name, value in values.items() if name not in _FOR_THIS_MACHINE}
    with tempfile.TemporaryDirectory() as temporary, _client(head) as client:
        staged = Path(temporary)
        sent = values | stage_sources(values, staged)
        identity = _identity(sent, staged)
        if resume and run.has_progress():
            run.require_same(identity)
            job = _Job(head, client, run.read_note()["job"])
        else:
            if run.has_progress() and (earlier := run.read_note().get("job")):
                _Job(head, client, earlier).abandon()
            job = _Job(head, client, secrets.token_hex(8))
        try:
            if not job.is_alive_or_done():
                write_config(sent | job.own_settings(), staged)
                job.send(staged)
                run.clear()
                run.write_note(identity, job=job.name)
                job.submit()
            job.follow()
        except KeyboardInterrupt:
            job.stop()
            job.tidy_unless_resumable(run)
            raise
        except CdmfError:
            job.tidy_unless_resumable(run)
            raise
        summary = job.fetch(run.path / "fetched", folder, overwrite)
    summary["data"]["source"] = values.get("data")
    return summary | {"model": str(folder)}


def _identity(sent: dict[str, Any], staged: Path) -> Identity:
    values = Settings.pick(sent).given() | sent  # naming a default is no change
    settings = {name: x for name, x in values.items() if name not in (*Resources.names(), *SOURCES)}
    files = [{name: sent.get(name) for name in SOURCES}, stamps(staged)]
    return {"settings": {"cluster": "set"} | settings, "data": {"files": files}}


@contextmanager
def _client(head: Head) -> Iterator[JobSubmissionClient]:
    # Ray would prefer an address in the environment, and a proxy would be handed the token.
    with (
        head.jobs_address() as address,
        patch.dict(os.environ, RAY_API_SERVER_ADDRESS=address, RAY_ADDRESS=address, no_proxy="*"),
    ):
        try:
            yield JobSubmissionClient(address)
        except CdmfError:
            raise
        except AuthenticationError as error:
            raise InputError(f"The cluster refused this machine's token. {error}") from error
        except (OSError, RuntimeError, aiohttp.ClientError) as error:
            raise head.unreachable(error) from error


class _Job:
    """A run's folder on the head, and the Ray jobs that have worked in it."""

    def __init__(self, head: Head, client: JobSubmissionClient, name: str) -> None:
        self.head, self.client = head, client
        self.name = bytes.fromhex(name).hex()  # it goes into commands
        self.folder = f".cdmf/jobs/{self.name}"
        self.prefix = f"cdmf-{self.name}-"
        jobs = [x for x in client.list_jobs() if (x.submission_id or "").startswith(self.prefix)]
        latest = max(jobs, key=lambda job: job.start_time or 0).submission_id if jobs else None
        self.id = latest or ""

    def is_alive_or_done(self) -> bool:
        """A job goes on when its submitter is cut off."""
        ended = (JobStatus.FAILED, JobStatus.STOPPED)
        is_alive = bool(self.id) and self.client.get_job_status(self.id) not in ended
        return is_alive or self._is_done()

    def own_settings(self) -> dict[str, Any]:
        saving = {"out": "../result/model", "overwrite": True, "resume": self._resumable()}
        return saving | {"ray": "auto", "json": True}

    def send(self, staged: Path) -> None:
        report_progress(f"Sending the data to {self.head.address}...")
        self.head.run(f"umask 077 && mkdir -p {self.folder}/result")
        self.head.send(staged, f"{self.folder}/input")

    def submit(self) -> None:
        command = f"cdmf run --config {self.folder}/input/{CONFIG}"
        self.id = self.prefix + secrets.token_hex(2)
        self.client.submit_job(
            entrypoint=f"cd && exec {command} > {self.folder}/result/summary.json",
            submission_id=self.id,
        )
        log.info(f"Submitted the Ray job {self.id} to {self.head.address}.")

    def follow(self) -> None:
        """Show the job's messages until it ends, and fail as it did."""
        if not self.id:  # done before Ray was restarted
            return
        asyncio.run(self._show_messages())
        info = self._ended()
        if info.status != JobStatus.SUCCEEDED and not self._is_done():
            code = info.driver_exit_code
            cause = f"with exit code {code}" if code else f"({info.message})"
            error = TrainingError(f"The job {info.status.value.lower()} {cause}.")
            error.exit_code = 128 - code if code and code < 0 else code or error.exit_code
            raise error

    def stop(self) -> None:
        if self.id:
            log.info("Stopping the job.")
            self.client.stop_job(self.id)
            self._ended()

    def abandon(self) -> None:
        self.stop()
        self._remove()

    def fetch(self, landing: Path, folder: Path, overwrite: bool) -> dict[str, Any]:
        report_progress("Fetching the model...")
        self.head.fetch(f"{self.folder}/result", landing)
        summary = json.loads((landing / "summary.json").read_bytes())
        move_model(landing / "model", folder, overwrite)
        self._remove()
        return summary

    def tidy_unless_resumable(self, run: Unfinished) -> None:
        if not self._resumable() and not self.is_alive_or_done():
            self._remove()
            if run.has_progress() and run.read_note().get("job") == self.name:
                run.clear()

    async def _show_messages(self) -> None:
        async for text in self.client.tail_job_logs(self.id):
            for line in _SENT_FOLDER.sub("", text).splitlines():
                if line and not _INTERNAL_LINE.match(line):
                    (report_progress if _PASSING_LINE.match(line) else log.info)(line)

    def _ended(self) -> Any:
        while not (info := self.client.get_job_info(self.id)).status.is_terminal():
            time.sleep(0.2)
        return info

    def _is_done(self) -> bool:
        """The summary is the last thing that a run writes."""
        return self._holds("result/summary.json")

    def _resumable(self) -> bool:
        return self._holds(Unfinished(Path("result/model")).note.as_posix())

    def _holds(self, path: str) -> bool:
        return self.head.run(f"test ! -s {self.folder}/{path} || echo held").endswith("held\n")

    def _remove(self) -> None:
        self.head.run(f"rm -rf {self.folder}")
