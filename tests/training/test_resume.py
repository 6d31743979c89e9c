import errno
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import cdmf
from cdmf.cli.destination import destination
from cdmf.settings import SOLVERS
from cdmf.training.checkpoints import Checkpoints
from cdmf.training.engines.local import LocalEngine
from tests.cluster.hosts import until

RUN = ["run", "ratings.csv", "--epochs", 6, "--checkpoint-every", 0]
PAUSING_IN_EPOCH_4 = """
import logging, time
from cdmf.cli.main import main
logging.getLogger("cdmf.progress").addFilter(
    lambda r: r.msg.startswith("Epoch 4") and (print("paused", flush=True), time.sleep(300))
)
main()
"""


@pytest.fixture(autouse=True)
def files(command, small):
    small.ratings.to_csv("ratings.csv", index=False)
    small.items.to_parquet("items.parquet")


@pytest.fixture
def interrupted(command, after_epochs):
    def run(*args, epochs=3):
        with after_epochs([epochs], lambda: signal.raise_signal(signal.SIGINT)):
            result = command(*args)
        assert result.exit_code == 130, result.output
        return result

    return run


@pytest.fixture
def ray_folder():
    """Short enough for Ray's sockets, which `tmp_path` is not."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield folder


def saved(folder):
    """Every array and table of a model, and what it scored."""
    model = cdmf.load(folder)
    arrays = {path.name: path.read_bytes() for path in Path(folder).glob("arrays-*/*")}
    return arrays, model.fitted_.evaluation


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def killed_at(where, *args):
    """Run the command in a process where the Python line `where` arranges a SIGKILL."""
    script = f"""
import logging, os, signal, numpy
from cdmf.cli.main import main
die = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
{where}
main()
"""
    done = subprocess.run([sys.executable, "-c", script, *map(str, args)], capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        *(["--solver", solver, "--items", "items.parquet"] for solver in SOLVERS),
        ["--isolated", "--communities", 3],
        ["--preset", "accurate"],
        ["--prior", "none"],
    ],
    ids=lambda flags: str(flags[1]),
)
def test_every_solver_resumes_to_the_same_bytes(command, interrupted, after_epochs, flags):
    with after_epochs([], None) as epochs:
        command(*RUN, *flags, "--out", "whole")
    stop = len(epochs) * 3 // 4  # within the second fit
    interrupted(*RUN, *flags, "--out", "parts", epochs=stop)
    with after_epochs([], None) as rest:
        assert command(*RUN, *flags, "--out", "parts", "--resume").exit_code == 0
    assert len(rest) == len(epochs) - stop
    assert saved("parts") == saved("whole")
    assert len(list(Path("parts").iterdir())) == 2


def test_a_killed_driver_resumes_across_folds_in_the_latest_run(command):
    command(*RUN, "--folds", 3)
    killed_at(
        "seen = []; logging.getLogger('cdmf.progress').addFilter("
        "lambda r: seen.append(r.msg[:7]) or (seen.count('Epoch 4') == 2 and die()))",
        *RUN,
        *("--folds", 3),
    )
    result = command(*RUN, "--folds", 3, "--resume", "--threads", 1)
    assert "after epoch 6" in result.stderr and "after epoch 4" in result.stderr
    assert saved("runs/2") == saved("runs/1")


def test_a_killed_driver_takes_its_actors_along_and_resumes_without_ray(command, ray_folder):
    run = [*RUN, "--communities", 2, "--holdout", 0]
    command(*run)
    driver = psutil.Popen(
        [sys.executable, "-c", PAUSING_IN_EPOCH_4, *map(str, run), "--ray", "local"],
        stdout=subprocess.PIPE,
        env=os.environ | {"RAY_TMPDIR": ray_folder},
    )
    with driver.stdout:
        assert b"paused\n" in iter(driver.stdout.readline, b"")
    started = driver.children(recursive=True)
    actors = [x for x in filter(is_alive, started) if x.name().startswith("ray::Community")]
    driver.kill()
    driver.wait()
    assert len(actors) == 2
    until(lambda: not any(map(is_alive, actors)), "the actors to end")
    for agent in started:  # Ray's own would take a minute to give up
        with suppress(psutil.NoSuchProcess):
            agent.kill()
    assert "after epoch 4" in command(*run, "--resume").stderr
    assert saved("runs/2") == saved("runs/1")


def test_resume_keeps_the_community_count_when_nodes_have_changed(
    command, interrupted, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(LocalEngine, "nodes", 9)
        interrupted(*RUN)
    command(*RUN, "--resume")
    assert cdmf.load("runs/1").settings_["communities"] == 9


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--seed", 1], "seed was 0 and is now 1"),
        (["--folds", 2], "folds was unset"),
        (["--items", "items.parquet"], "the items have changed"),
        (["--test", "ratings.csv"], "the test ratings have changed"),
    ],
)
def test_resume_refuses_changes_and_loses_nothing(command, interrupted, flags, cause):
    assert "--resume" in interrupted(*RUN).stderr
    refused = command(*RUN, *flags, "--resume")
    assert refused.exit_code == 2 and cause in refused.stderr
    assert "after epoch 3" in command(*RUN, "--resume").stderr


def test_resume_refuses_one_changed_rating(command, interrupted, small):
    interrupted(*RUN)
    changed = small.ratings.copy()
    changed.loc[5, "rating"] = changed["rating"][5] % 5 + 1
    changed.to_csv("ratings.csv", index=False)
    assert "the ratings have changed" in command(*RUN, "--resume").stderr


def test_an_unfinished_run_is_replaced_only_when_asked(command, interrupted):
    interrupted(*RUN, "--out", "model")
    assert "unfinished run" in command(*RUN, "--out", "model").stderr
    assert command("run", "missing.csv", "--out", "model", "--overwrite").exit_code == 2
    assert Path("model/cdmf-checkpoint/fit-1/state.json").exists()
    afresh = command(*RUN, "--out", "model", "--overwrite", "--seed", 1)
    assert afresh.exit_code == 0 and "checkpoint" not in afresh.stderr


@pytest.mark.parametrize("flags", [[], ["--out", "nowhere/model"]])
def test_nothing_to_resume(command, flags):
    result = command(*RUN, "--resume", *flags)
    assert result.exit_code == 2 and "no unfinished run" in result.stderr
    assert not any(path.is_dir() for path in Path().iterdir())


def test_a_damaged_checkpoint_is_named(command, interrupted):
    interrupted(*RUN)
    next(Path("runs/1").rglob("*.npy")).write_bytes(b"")
    result = command(*RUN, "--resume")
    assert result.exit_code == 2 and "damaged" in result.stderr


def test_two_runs_never_share_a_folder(command):
    with destination("model", overwrite=False):
        result = command(*RUN, "--out", "model", "--resume")
        assert Path("model/cdmf-checkpoint").is_dir()
    assert result.exit_code == 2 and "Another run" in result.stderr


def test_a_full_disk_leaves_the_earlier_model_whole(command, monkeypatch):
    command(*RUN, "--out", "model")
    before = saved("model")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    result = command(*RUN, "--out", "model", "--overwrite", "--seed", 1)
    assert "Could not write a checkpoint, and training goes on" in result.stderr
    assert result.exit_code == 2 and "Cannot save the model" in result.stderr
    assert saved("model") == before


def test_ctrl_c_or_a_kill_while_saving_leaves_the_earlier_model_whole(
    command, monkeypatch, predictions
):
    again = ["run", "ratings.csv", "--out", "model", "--overwrite", "--epochs", 2]
    command(*RUN, "--out", "model")
    before = predictions(cdmf.load("model"))
    with monkeypatch.context() as patch:
        patch.setattr(np, "save", lambda *_, **__: signal.raise_signal(signal.SIGINT))
        assert command(*again).exit_code == 130
    killed_at("os.fsync = die", *again, "--checkpoint-every", 1000)
    assert predictions(cdmf.load("model")) == before
    assert command(*again).exit_code == 0
    assert len(list(Path("model").iterdir())) == 2


@pytest.mark.parametrize(("epochs", "cost", "expected"), [(40, 0.1, 0), (3000, 0.5, 12)])
def test_checkpoints_are_as_frequent_as_is_cheap(monkeypatch, epochs, cost, expected):
    taken = []
    monkeypatch.setattr("time.perf_counter", lambda: cost * len(taken))
    checkpoints = Checkpoints()
    for _ in range(epochs):
        checkpoints.after_epoch(0.1, False, lambda: taken.append(None))
    assert len(taken) == expected
