"""The shipped cluster files, and what is sent to a cluster. No cluster is needed."""

import shlex
import tomllib
from pathlib import Path

import kubernetes_validate
import pandas as pd
import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

import cdmf
from cdmf.cli.commands.run import command as run_command
from cdmf.cluster.inputs import CONFIG, stage_sources, write_config

CHECKOUT = Path(__file__).parents[2]


def shipped(name):
    return yaml.safe_load((CHECKOUT / "cluster" / name).read_text())


@pytest.mark.parametrize("name", ["cluster.yaml", "aws.yaml"])
def test_launcher_files_fit_rays_schema(name):
    config = prepare_config(shipped(name))
    validate_config(config)
    assert all((CHECKOUT / path).exists() for path in config["file_mounts"].values())
    assert config["auth_mode"] == "token"
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]


def test_aws_starts_nodes_as_the_tested_file_does():
    own, aws = shipped("cluster.yaml"), shipped("aws.yaml")
    own["head_setup_commands"][0] += " boto3"
    for key in own.keys() - {"provider", "auth"}:
        assert aws[key] == own[key]


def test_the_kuberay_jobs_pods_fit_the_kubernetes_schema_and_its_command_parses():
    job = shipped("kuberay-job.yaml")["spec"]
    cluster = job["rayClusterSpec"]
    (workers,) = cluster["workerGroupSpecs"]
    for group in (cluster["headGroupSpec"], workers):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}} | group["template"]
        kubernetes_validate.validate(pod, kubernetes_validate.utils.latest_version(), strict=True)
    flags = run_command.make_context("run", shlex.split(job["entrypoint"])[2:]).params
    assert flags["nodes"] == 1 + workers["replicas"]
    assert cluster["authOptions"] == {"mode": "token"}


@pytest.mark.parametrize("source", ["data", "data/**/ratings-*.csv", "data/a/ratings-2.csv"])
def test_what_is_sent_reads_as_the_original_and_holds_nothing_else(command, small, source):
    Path("data/a").mkdir(parents=True)
    Path("sent").mkdir()
    small.ratings[:50].to_csv("data/a/ratings-2.csv", index=False)
    small.ratings[50:].to_csv("data/ratings-10.csv", index=False)
    small.items.to_csv("data/items.csv", index=False)
    Path("data/private.txt").write_text("not for the cluster")
    there = stage_sources({"data": source}, Path("sent"))["data"]
    pd.testing.assert_frame_equal(cdmf.read_ratings(f"sent/{there}"), cdmf.read_ratings(source))
    assert not any(Path("sent").rglob("private.txt"))
    assert any(Path("sent").rglob("items.csv")) == (source == "data")


@pytest.mark.parametrize(
    ("source", "there"),
    [
        ("s3://bucket/r.csv", "s3://bucket/r.csv"),
        ("gs://bucket/r.csv", "gs://bucket/r.csv"),
        ("ml-1m", "ml-1m"),
        ("/absent/r.csv", "/absent/r.csv"),
        ("absent/*.csv", "~/absent/*.csv"),
    ],
)
def test_what_is_not_here_is_left_to_the_head(command, source, there):
    assert stage_sources({"data": source}, Path()) == {"data": there}
    assert not any(Path().iterdir())


def test_settings_arrive_as_they_were_given(tmp_path):
    values = {"data": 'it\'s "é" \\ 😀\n$(x)', "step": 1e-7, "seed": 3, "clip": False}
    write_config(values, tmp_path)
    assert tomllib.loads((tmp_path / CONFIG).read_text(encoding="utf-8")) == values


def test_a_local_run_prints_the_command_that_would_use_the_cluster(command, small):
    small.ratings.to_csv("my ratings.csv", index=False)
    run = ["run", "--epochs", 1, "my ratings.csv", "--no-clip"]
    assert "--cluster" not in command(*run).stderr
    Path("cluster").mkdir()
    Path("cluster/lab.yaml").write_text("cluster_name: lab\n")
    expected = "cdmf run 'my ratings.csv' --epochs 1 --no-clip --cluster cluster/lab.yaml\n"
    assert expected in command(*run).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([CHECKOUT / "cluster/cluster.yaml"], "YOUR_"),
        ([CHECKOUT / "cluster/kuberay-job.yaml"], "no file for `ray up`"),
        (["absent.yaml"], "No such file"),
        (["absent.yaml", "--ray", "local"], "Choose one"),
    ],
)
def test_an_unusable_cluster_file_is_explained(command, flags, cause):
    result = command("run", "--cluster", *flags)
    assert result.exit_code == 2 and cause in result.stderr
    assert not any(Path().iterdir())
