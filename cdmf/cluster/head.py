"""The head of a cluster that `ray up` started, reached over SSH as Ray's launcher reaches it."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import yaml
from ray._common.network_utils import find_free_port
from ray.autoscaler import sdk
from ray.autoscaler._private.command_runner import SSHOptions

from cdmf.errors import InputError, TrainingError

_JOBS_PORT = 8265
_PLACEHOLDER = "YOUR_"


class Head:
    """Paths on the head start from its home folder. Only cdmf's own names may be given as paths:
    they pass through a shell there."""

    def __init__(self, cluster_file: Path) -> None:
        self.cluster_file = cluster_file
        self.address, auth = _address_and_auth(cluster_file)
        if missing := [tool for tool in ("ssh", "rsync") if not shutil.which(tool)]:
            raise InputError(f"--cluster needs {' and '.join(missing)} on this machine.")
        options = SSHOptions(
            auth.get("ssh_private_key"),
            ProxyCommand=auth.get("ssh_proxy_command"),
            BatchMode="yes",
            LogLevel="ERROR",
        )
        self._ssh = ["ssh", *options.to_ssh_options_list(timeout=20), "-l", auth["ssh_user"]]

    def run(self, command: str) -> str:
        return self._output([*self._ssh, "--", self.address, command])

    def send(self, folder: Path, to: str) -> None:
        """What links point at is sent, and `to` ends up holding nothing else."""
        self._rsync("--copy-links", "--delete", f"{folder.absolute()}/", f"{self.address}:{to}/")

    def fetch(self, folder: str, to: Path) -> None:
        self._rsync(f"{self.address}:{folder}/", f"{to.absolute()}/")

    @contextmanager
    def jobs_address(self) -> Iterator[str]:
        """The dashboard listens on the head's loopback only, so this opens a tunnel to it."""
        here = f"127.0.0.1:{find_free_port()}"
        forward = ["-L", f"{here}:localhost:{_JOBS_PORT}"]
        with subprocess.Popen(
            [*self._ssh, *forward, "--", self.address, "echo open && cat"],
            stdin=subprocess.PIPE,  # closes when this process ends, however it does
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,  # outlives Ctrl-C, so that the job can be stopped
        ) as tunnel:
            try:
                if not any(line.endswith("open\n") for line in tunnel.stdout or ()):
                    raise self.unreachable(tunnel.communicate()[1])
                yield f"http://{here}"
            finally:
                tunnel.terminate()

    def unreachable(self, cause: object) -> TrainingError:
        start = shlex.join(["ray", "up", str(self.cluster_file)])
        return TrainingError(
            f"Cannot reach the cluster at {self.address}; `{start}` starts it. {str(cause).strip()}"
        )

    def _rsync(self, *words: str) -> None:
        # rsync splits this itself, and its quoting is not the shell's.
        shell = " ".join('"' + word.replace('"', '""') + '"' for word in self._ssh)
        self._output(["rsync", "--recursive", "--times", "--checksum", "--rsh", shell, *words])

    def _output(self, command: list[str]) -> str:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()
            raise TrainingError(f"{command[0]} to {self.address} failed: {cause}")
        return done.stdout.decode(errors="replace")


def _address_and_auth(cluster_file: Path) -> tuple[str, dict[str, Any]]:
    try:
        config = yaml.safe_load(cluster_file.read_bytes())
        if not isinstance(config, dict) or not {"provider", "auth"} <= config.keys():
            raise ValueError("it is no file for `ray up`, which has a provider and auth")
        provider, auth = config["provider"], config["auth"]
        if _PLACEHOLDER in str([provider, auth]):
            raise ValueError(f"first replace the values that start with {_PLACEHOLDER}")
        if config.get("docker"):
            raise ValueError("cdmf must be installed on the head itself, not in Docker")
        if "head_ip" in provider:  # Ray's own record of it is in a temporary folder
            address = provider.get("external_head_ip", provider["head_ip"])
        else:
            with redirect_stdout(sys.stderr):
                config = sdk.bootstrap_config(config)  # finds the key that `ray up` made
                address, auth = sdk.get_head_node_ip(config), config["auth"]
        return str(address), auth | {"ssh_user": str(auth["ssh_user"])}
    except KeyError as error:
        raise InputError(f"The cluster file {cluster_file} has no {error}.") from error
    except Exception as error:  # each cloud's library has its own
        raise InputError(f"Cannot use the cluster file {cluster_file}: {error}") from error
