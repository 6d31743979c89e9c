import ipaddress
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cdmf.errors import InputError
from cdmf.training.engines.address import ray_address
from cdmf.training.engines.choose import open_engine
from cdmf.training.resources import Resources

# Ray is imported first, and RAY_ADDRESS names another Ray, as in a program that uses it too.
TWO_PRIVATE_FITS = """
import json, logging, os, psutil, ray, cdmf
seen, listening = set(), set()

def look(record):
    if record.getMessage().startswith("Epoch"):
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            seen.add(process)
            try:
                listening.update(x.laddr.ip for x in process.net_connections() if not x.raddr)
            except psutil.Error:
                pass

logging.getLogger("cdmf").setLevel("INFO")
logging.getLogger("cdmf.progress").addFilter(look)
ratings = cdmf.sample(users=60, items=50).ratings
for _ in range(2):
    cdmf.CDMF(ray="local", communities=1, epochs=1, threads=1).fit(ratings)
seen.remove(psutil.Process())
left = []
for process in seen:
    try:
        left += [process.cmdline()] * (process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        pass
print(json.dumps([len(seen), left, list(listening), os.environ["RAY_ADDRESS"]]))
"""


def is_loopback(address):
    return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server, f"127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture(scope="module")
def private_fits(tmp_path_factory):
    trace = tmp_path_factory.mktemp("private") / "trace"
    calls = "trace=bind,connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", trace]
    output = subprocess.check_output(
        [*strace * bool(shutil.which("strace")), sys.executable, "-c", TWO_PRIVATE_FITS],
        env=os.environ | {"RAY_ADDRESS": "127.0.0.1:1"},
    )
    return *json.loads(output.splitlines()[-1]), trace


def test_a_private_ray_listens_on_loopback_and_leaves_nothing(private_fits):
    processes, left, listening, variable, _ = private_fits
    assert processes >= 6 and not left
    assert listening and all(map(is_loopback, listening))
    assert variable == "127.0.0.1:1"


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_private_ray_attempts_no_outside_connection(private_fits):
    calls = [line for line in private_fits[-1].read_text().splitlines() if " bind(" not in line]
    addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', "\n".join(calls))
    assert len(addresses) > 10
    assert {address for address in addresses if not is_loopback(address)} == set()


def test_attaching_by_flag_or_variable_leaves_that_ray_running(command, small):
    import ray

    small.ratings.to_csv("ratings.csv", index=False)
    run = [sys.executable, "-m", "cdmf", "run", "ratings.csv", "--json", "--holdout=0"]
    run += ["--communities=1", "--epochs=1"]
    with open_engine(Resources(ray="local", threads=1)):
        address = ray.get_runtime_context().gcs_address
        loopback = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        for flags, variable in ([f"--ray={address}"], ""), ([], address):
            output = subprocess.check_output(run + flags, env=loopback | {"RAY_ADDRESS": variable})
            assert json.loads(output)["where"] == f"on Ray at {address}, on 1 node with 1 CPU"
        assert ray.get(ray.remote(lambda: 7).remote()) == 7


def test_a_run_finds_the_ray_that_was_started_here_while_it_answers(
    tmp_path, monkeypatch, listener
):
    server, address = listener
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    assert (ray_address(None), ray_address("auto")) == (None, "auto")
    (tmp_path / "ray").mkdir()
    Path(tmp_path, "ray/ray_current_cluster").write_text(address)
    assert [ray_address(x) for x in (None, "local", "off")] == [address, "local", None]
    server.close()
    assert ray_address(None) is None


def test_an_address_where_nothing_answers_fails_at_once(listener):
    server, address = listener
    server.close()
    with pytest.raises(InputError, match="No Ray cluster answers"):
        open_engine(Resources(ray=address)).__enter__()


@pytest.mark.parametrize("address", ["locl", "ray://127.0.0.1:10001", "127.0.0.1"])
def test_other_addresses_are_refused(command, address):
    result = command("run", "--ray", address)
    assert result.exit_code == 2 and "HOST:PORT" in result.stderr
