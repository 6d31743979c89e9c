"""A laptop, a head and two workers, with the real `ray up` and the shipped files.

The tests share one cluster and run in order: the last ones take it apart.
"""

import json
import re
import shlex
import shutil
import signal
from contextlib import ExitStack

import numpy as np
import pytest

import cdmf
from tests.cluster.hosts import ADDRESSES, CHECKOUT, start_hosts, until

pytestmark = pytest.mark.cluster

ON_CLUSTER = "--cluster cluster/cluster.yaml"
LONG = {"communities": 3, "epochs": 400}  # long enough to be caught halfway
LONG_RUN = "cdmf run small.csv --communities {communities} --epochs {epochs}".format(**LONG)
LONG_RUN += " --checkpoint-every 0.1 --holdout 0"


def readme_commands():
    section = (CHECKOUT / "README.md").read_text().split("## On a cluster")[1]
    return re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1].splitlines()


@pytest.fixture(scope="module")
def hosts(tmp_path_factory, small):
    with ExitStack() as stack:
        hosts = start_hosts(tmp_path_factory.mktemp("hosts"), stack)
        work = hosts["laptop"].home / "work"
        for name in ("cdmf", "cluster"):
            shutil.copytree(CHECKOUT / name, work / name, ignore=lambda *_: ["__pycache__"])
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(CHECKOUT / name, work)
        small.ratings.to_csv(work / "small.csv", index=False)
        cluster_file = work / "cluster/cluster.yaml"
        cluster_file.write_text(
            cluster_file.read_text()
            .replace("YOUR_HEAD_IP", ADDRESSES["head"])
            .replace("YOUR_WORKER_IPS", f"{ADDRESSES['one']}, {ADDRESSES['two']}")
            .replace("YOUR_USER", "root")
        )
        hosts["laptop"].run(readme_commands()[0])
        yield hosts


@pytest.fixture
def laptop(hosts):
    return hosts["laptop"]


@pytest.fixture
def same_as_local(laptop, small):
    def check(folder, **settings):
        pairs = small.ratings["user"], small.ratings["item"]
        local = cdmf.CDMF(ray="off", **settings).fit(small.ratings)
        fetched = cdmf.load(laptop.home / "work" / folder)
        assert fetched.predict(*pairs).tobytes() == local.predict(*pairs).tobytes()

    return check


def job_folders(hosts):
    return list(hosts["head"].home.glob(".cdmf/jobs/*"))


def await_checkpoint(hosts, run):
    """One that `run` has written, rather than an earlier run."""

    def written():
        manifests = hosts["head"].home.glob(".cdmf/jobs/*/result/model/*/fit-1/state.json")
        return {path.read_bytes() for path in manifests}

    def is_there():
        assert run.poll() is None, run.communicate()
        return written() - earlier

    earlier = written()
    until(is_there, "a checkpoint")


def await_no_actors(hosts):
    until(lambda: not any(host.actors() for host in hosts.values()), "the actors to end")


def test_the_readme_run_uses_every_node_and_equals_local_mode(hosts, laptop, small, same_as_local):
    work, noise = laptop.home / "work", np.random.default_rng(0)
    padding = [noise.bytes(110 * 2**20 // len(small.ratings)) for _ in range(len(small.ratings))]
    small.ratings.assign(padding=padding).to_parquet(work / "ratings.parquet")
    assert (work / "ratings.parquet").stat().st_size > 100 * 2**20
    (work / ".gitignore").write_text("*.parquet\n")
    run, most = laptop.start(readme_commands()[1]), dict.fromkeys(hosts, 0)

    def has_ended():
        most.update({name: max(most[name], len(host.actors())) for name, host in hosts.items()})
        return run.poll() is not None

    until(has_ended, "the run", 500)
    output, messages = run.communicate()
    assert run.returncode == 0, messages
    assert most == {"laptop": 0, "head": 2, "one": 3, "two": 3}
    assert "on 3 nodes" in messages and "Epoch" in messages
    assert "Read ratings.parquet" in messages
    assert "Saved the model in runs/1" in output
    same_as_local("runs/1")
    assert not job_folders(hosts)
    await_no_actors(hosts)


def test_workers_have_the_heads_versions_and_kernels_are_compiled(hosts):
    frozen = {
        (hosts[name].home / ".cdmf/versions/packages").read_text() for name in ("head", "one")
    }
    assert len(frozen) == 1 and "ray==" in frozen.pop()
    assert any(hosts["head"].tmp.parent.glob("shared/kernels/*/*sweep*.nbi"))


def test_the_dashboard_is_on_loopback_and_needs_the_token(hosts, laptop):
    sockets, _ = laptop.run(f"ray exec cluster/cluster.yaml {shlex.quote('ss -Hltn sport 8265')}")
    assert set(re.findall(r"(\S+):8265", sockets)) == {"127.0.0.1"}
    _, messages = laptop.run(f"env RAY_AUTH_TOKEN=another cdmf run small.csv {ON_CLUSTER}", 2)
    assert "token" in messages


def test_plain_run_on_the_head_finds_the_cluster(hosts, laptop, small):
    small.ratings.to_csv(hosts["head"].home / "there.csv", index=False)
    output, _ = laptop.run("ray exec cluster/cluster.yaml 'cdmf run there.csv --communities 1'")
    assert f"Running on Ray at {ADDRESSES['head']}:6379, on 3 nodes" in output


def test_cdmf_toml_names_the_cluster_and_data_on_the_head_is_read_there(
    hosts, laptop, small, same_as_local
):
    small.ratings.to_csv(hosts["head"].home / "there.csv", index=False)
    config = laptop.home / "work/cdmf.toml"
    config.write_text('cluster = "cluster/cluster.yaml"\ncommunities = 1\n')
    try:
        summary = json.loads(laptop.run("cdmf run there.csv --json")[0])
    finally:
        config.unlink()
    assert summary["data"]["source"] == "there.csv" and "3 nodes" in summary["where"]
    same_as_local(summary["model"], communities=1)


def test_a_failed_job_gives_its_status_and_its_file_name_stays_text(hosts, laptop):
    name = 'it\'s "é" $(touch ran); `touch ran`.csv'
    (laptop.home / "work" / name).write_text("user,item,rating\n1,2,3\n")
    _, messages = laptop.run(f"cdmf run {shlex.quote(name)} --communities 5 {ON_CLUSTER}", 2)
    assert "too small for 5 communities" in messages and "Traceback" not in messages
    assert not any(any(host.home.glob(f"{x}ran")) for host in hosts.values() for x in ("", "*/"))
    assert not job_folders(hosts)


def test_a_job_resumes_after_ctrl_c_and_after_its_driver_is_killed(hosts, laptop, same_as_local):
    command = f"{LONG_RUN} {ON_CLUSTER} --out stopped"
    run = laptop.start(command)
    await_checkpoint(hosts, run)
    laptop.signal(run)
    _, messages = run.communicate(timeout=240)
    assert run.returncode == 130, messages
    await_no_actors(hosts)
    assert not hosts["head"].processes("cdmf run")
    assert "seed was 0" in laptop.run(f"{command} --resume --seed 1", 2)[1]

    run = laptop.start(f"{command} --resume")
    await_checkpoint(hosts, run)
    (driver,) = hosts["head"].processes("bin/cdmf run")
    driver.kill()
    _, messages = run.communicate(timeout=240)
    assert run.returncode == 128 + signal.SIGKILL and "--resume" in messages, messages
    await_no_actors(hosts)

    assert "Going on from the checkpoint" in laptop.run(f"{command} --resume")[1]
    same_as_local("stopped", **LONG)


def test_starting_afresh_removes_the_unfinished_job(hosts, laptop):
    earlier = job_folders(hosts)
    run = laptop.start(f"{LONG_RUN} {ON_CLUSTER} --out afresh")
    await_checkpoint(hosts, run)
    laptop.signal(run)
    run.communicate(timeout=240)
    assert job_folders(hosts) != earlier
    laptop.run(f"cdmf run small.csv --communities 1 {ON_CLUSTER} --out afresh --overwrite")
    assert job_folders(hosts) == earlier


def test_the_job_outlives_a_worker_node_and_its_submitter(hosts, laptop, same_as_local):
    command = f"{LONG_RUN} {ON_CLUSTER} --out survived"
    run = laptop.start(command)
    await_checkpoint(hosts, run)
    assert hosts["two"].actors()
    hosts.pop("two").end()
    laptop.signal(run, signal.SIGKILL)
    run.communicate()
    _, messages = laptop.run(f"{command} --resume")
    assert "Submitted" not in messages
    assert "was lost" in messages and "Going on from the checkpoint" in messages
    assert "ERROR" not in messages and "INFO" not in messages  # Ray's own reports of it
    same_as_local("survived", **LONG)


def test_waiting_for_a_missing_node_times_out_with_the_cause(laptop):
    _, messages = laptop.run(f"cdmf run small.csv --wait 3 {ON_CLUSTER}", 1)
    assert "Gave up after 3 s" in messages and "3 nodes (--nodes), with 2 here" in messages


def test_the_readme_takes_the_cluster_down(hosts, laptop):
    _, _, down = readme_commands()
    laptop.run(down)
    assert not hosts["head"].processes("gcs_server")
    assert "ray up" in laptop.run(f"cdmf run small.csv {ON_CLUSTER}", 1)[1]
