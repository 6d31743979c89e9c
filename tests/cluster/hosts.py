"""Hosts on one machine, each with its own network, processes, /tmp and home. None has a route out.

With no package registry in reach, the nodes differ from real ones in these ways only:
- Their pip finds cdmf's dependencies already installed: PYTHONPATH lends them this environment's
  packages, all but cdmf. As pip then writes no `ray` script, one is supplied.
- They share one Numba cache, so that the kernels are compiled once and not three times.
- Ray's workers keep their priority, so that other work on the machine does not starve them.
"""

import os
import shlex
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).parents[2]
ADDRESSES = {"laptop": "10.77.0.1", "head": "10.77.0.2", "one": "10.77.0.3", "two": "10.77.0.4"}
HOME = "/tmp/home"


def until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


class Namespaces:
    """They last while a pipe from this process stays open, so nothing outlives a killed test."""

    def __init__(self, script):
        kinds = ["--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]
        self.process = subprocess.Popen(
            ["unshare", *kinds, "--mount-proc", "bash", "-ec", f"{script}\necho ready\ncat; true"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.process.stdout.readline() == b"ready\n", "making namespaces needs root"
        (self.init,) = psutil.Process(self.process.pid).children()

    def end(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()

    def configure(self, script):
        subprocess.run(
            ["nsenter", "--all", "-t", str(self.init.pid), "bash", "-ec", script], check=True
        )


class Host(Namespaces):
    def __init__(self, name, folder, switch):
        self.address, self.tmp = ADDRESSES[name], folder / name
        self.home = self.tmp / "home"
        (self.home / ".ssh").mkdir(parents=True)
        # The private /tmp would hide whatever of these lies in the real one.
        needed = {Path(sys.prefix), Path(sys.base_prefix), CHECKOUT, folder / "shared"}
        kept = [path for path in sorted(needed) if path.is_relative_to("/tmp")]
        binds = [shlex.join([str(x), str(self.tmp / x.relative_to("/tmp"))]) for x in kept]
        super().__init__(f"""
            hostname {name}
            {"; ".join(f"mount --mkdir --bind {bind}" for bind in binds)}
            mount --bind {folder}/shared/passwd /etc/passwd
            mount --bind {folder}/shared/hosts /etc/hosts
            mount --rbind {self.tmp} /tmp
            mount -t tmpfs none /dev/shm
            mount -t tmpfs none /run
            mkdir /run/sshd
        """)
        network = ["nsenter", "--net", "-t", str(switch.init.pid), "ip", "link"]
        peer = ["peer", "name", "eth0", "netns", str(self.init.pid)]
        subprocess.run([*network, "add", name, "type", "veth", *peer], check=True)
        switch.configure(f"ip link set {name} master switch up")
        self.configure(
            f"ip link set lo up; ip address add {self.address}/24 dev eth0; ip link set eth0 up"
        )

    def start(self, command):
        """A shell command in the home folder's `work`, in a process group of its own."""
        path = f"{sysconfig.get_path('scripts')}:/usr/bin:/bin"
        shell = ["env", "-i", f"HOME={HOME}", f"PATH={path}", "LANG=C.UTF-8", "bash", "-c"]
        return subprocess.Popen(
            ["nsenter", "--all", "-t", str(self.init.pid), *shell, f"cd ~/work && exec {command}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, command, status=0):
        process = self.start(command)
        output, messages = process.communicate(timeout=600)
        assert process.returncode == status, output + messages
        return output, messages

    def signal(self, process, number=signal.SIGINT):
        """To what `start` started, as a terminal would send it, but sparing nsenter."""
        for inner in psutil.Process(process.pid).children(recursive=True):
            with suppress(ProcessLookupError):
                if os.getpgid(inner.pid) == process.pid:
                    os.kill(inner.pid, number)

    def processes(self, title):
        found = []
        for process in self.init.children(recursive=True) if self.init.is_running() else ():
            with suppress(psutil.Error):
                found += [process] * (title in " ".join(process.cmdline()))
        return found

    def actors(self):
        return self.processes("ray::Community")


def start_hosts(folder, stack):
    """The hosts by name. The laptop's key ~/.ssh/cdmf logs in to the others as root."""
    shared = folder / "shared"
    _write_shared_files(shared)
    switch = Namespaces("ip link add switch type bridge; ip link set switch up")
    stack.callback(switch.end)
    hosts = {}
    for name in ADDRESSES:
        hosts[name] = host = Host(name, folder, switch)
        stack.callback(host.end)
        if name == "laptop":
            host.configure(f"cp -p {shared}/user_key {HOME}/.ssh/cdmf")
        else:
            _supply_ray_script(host)
            host.configure(f"/usr/sbin/sshd -f {shared}/sshd_config")
    return hosts


def _supply_ray_script(host):
    script = host.home / "lent/ray"
    script.parent.mkdir()
    script.write_text(
        f"#!{HOME}/.cdmf/env/bin/python\nfrom ray.scripts.scripts import main\nmain()\n"
    )
    script.chmod(0o755)
    python = Path(sys.executable).resolve()
    (script.parent / "python3").symlink_to(python)
    (host.home / ".bashrc").write_text(f"export PATH={HOME}/lent:/usr/bin:/bin\n")


def _write_shared_files(shared):
    (shared / "packages").mkdir(parents=True)
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "cdmf" not in entry.name and not entry.name.startswith(("pip", "setuptools")):
            (shared / "packages" / entry.name).symlink_to(entry)
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", shared / key], check=True)
    (shared / "passwd").write_text(
        f"root:*:0:0::{HOME}:/bin/bash\nsshd:*:101:65534::/run/sshd:/usr/sbin/nologin\n"
    )
    # With no route to go by, Ray finds its address from the host's name.
    lines = [f"{address} {name}\n" for name, address in ADDRESSES.items()]
    (shared / "hosts").write_text("127.0.0.1 localhost\n" + "".join(lines))
    environment = {
        "PYTHONPATH": shared / "packages",
        "PIP_NO_INDEX": 1,
        "PIP_NO_BUILD_ISOLATION": 0,  # sic: pip stores this as the value of "build isolation"
        "NUMBA_CACHE_DIR": shared / "kernels",
        "RAY_worker_niceness": 0,
        "LANG": "C.UTF-8",
    }
    (shared / "sshd_config").write_text(f"""
        HostKey {shared}/host_key
        AuthorizedKeysFile {shared}/user_key.pub
        StrictModes no
        PasswordAuthentication no
        SetEnv {" ".join(f"{name}={value}" for name, value in environment.items())}
    """)
