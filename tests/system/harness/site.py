"""Machines on a network of their own, which has no way out. Making them needs root.

A machine's root is this one's under an overlay in memory, so what it installs is gone with it.
systemd-nspawn boots it, or runs one program in it as a container engine would.
"""

import contextlib
import ctypes
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from .programs import BUILD
from .waiting import PATIENCE_S, wait_until

_ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "HOME": "/root",
                "LANG": "C.UTF-8"}
_SUBNET = "192.0.2"
_CLONE_NEWNET = 0x40000000

needs_a_site = pytest.mark.skipif(
    os.geteuid() != 0 or "HOLDFAST_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(),
    reason="it needs root, and a build without sanitizers, which cannot work in its sandboxes")


def _run(command, check=True):
    result = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, env=_ENVIRONMENT,
                            capture_output=True, text=True, timeout=2 * PATIENCE_S)
    assert not check or result.returncode == 0, f"{command[-1]}\n{result.stdout}{result.stderr}"
    return result


class Site:
    """Has one machine for each name. The namespaces, and all in them, end with this process."""

    def __init__(self, directory, names):
        self.directory = directory
        self.scratch = directory / "machines"  # Only the site sees what is in it.
        self.scratch.mkdir()
        self.hosts = directory / "hosts"
        self.hosts.write_text("127.0.0.1 localhost\n")
        self._processes = []

        # systemd wants a control group of its own, which it gets below ours.
        hierarchy = _run(["findmnt", "-nfo", "TARGET", "-t", "cgroup2"]).stdout.strip()
        ours = Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
        self.cgroup = Path(hierarchy, ours, f"holdfast-test-{os.getpid()}")
        self.cgroup.mkdir()
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc",
             "env", "--ignore-signal=CHLD", "sh", "-c", "echo; exec cat"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._holder.stdout.readline()
        self._namespaces = f"/proc/{self._holder.pid}/ns"
        self.run(f"""
            mount --bind {hierarchy} /sys/fs/cgroup
            mount -t tmpfs run /run
            mount -t tmpfs -o mode=755 machines {self.scratch}
            ip link set lo up
            ip link add switch up type bridge
            ip address add {_SUBNET}.254/24 dev switch""")
        self.inner_cgroup = "/sys/fs/cgroup" / self.cgroup.relative_to(hierarchy)
        self.machines = {}
        for name in names:
            self.add(name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate()
        for log in self.directory.glob("*.log"):
            print(f"The end of {log.name}:\n{log.read_text()[-2000:]}")
        for process in self._processes:
            process.wait()
        for path, _, _ in os.walk(self.cgroup, topdown=False):
            os.rmdir(path)

    def __getitem__(self, name):
        return self.machines[name]

    def add(self, name):
        self.machines[name] = Machine(self, name, f"{_SUBNET}.{len(self.machines) + 1}")
        self.name(name, self[name])
        return self[name]

    def name(self, name, machine):
        """Makes every machine resolve that name."""
        with self.hosts.open("a") as hosts:
            hosts.write(f"{machine.address} {name}\n")

    def run(self, script):
        return _run(self._entering(script)).stdout

    def start(self, script, log):
        with log.open("ab") as output:
            self._processes.append(subprocess.Popen(self._entering(script), stdout=output,
                                                    stdin=subprocess.DEVNULL, stderr=output,
                                                    env=_ENVIRONMENT))
        return self._processes[-1]

    def from_outside(self, path):
        """How this process reaches a path of the site's."""
        return Path(f"/proc/{self._holder.pid}/root{path}")

    @contextlib.contextmanager
    def network(self):
        """Puts this thread on the site's network, with the threads and processes that it starts."""
        def join(namespace):
            assert ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET) == 0

        with open("/proc/thread-self/ns/net") as own, open(f"{self._namespaces}/net") as sites:
            join(sites)
            try:
                yield
            finally:
                join(own)

    def _entering(self, script):
        return ["nsenter", f"--mount={self._namespaces}/mnt", f"--net={self._namespaces}/net",
                f"--pid={self._namespaces}/pid_for_children", "sh", "-ec", script]


class Machine:
    def __init__(self, site, name, address):
        self.name, self.address = name, address
        self.log = site.directory / f"{name}.log"
        self.root = site.scratch / name / "root"
        self.files = site.from_outside(self.root)
        self._site = site
        self._runs = 0
        number = address.rsplit(".", 1)[1]
        site.run(f"""
            mkdir {self.root.parent}; cd {self.root.parent}; mkdir root upper work
            mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
            # It has none of this machine's services, sources of packages or name servers.
            cd root
            rm -rf etc/systemd/system/* var/lib/apt/lists/* var/lib/man-db/auto-update \
                etc/machine-id etc/resolv.conf etc/fstab
            systemd-machine-id-setup --root=. 2>/dev/null
            touch etc/.updated var/.updated
            sed -i 's/^hosts:.*/hosts: files/' etc/nsswitch.conf

            ip netns add {name}
            ip link add port-{number} up master switch type veth peer name eth0 netns {name}
            ip -n {name} -batch - <<END
                link set lo up
                link set eth0 up
                address add {address}/24 dev eth0
END""")

    def start(self, *arguments):
        """Runs systemd-nspawn with these arguments, and gives its process."""
        self._runs += 1
        cgroup = self._site.inner_cgroup / f"{self.name}-{self._runs}"
        return self._site.start(f"""
            mkdir {cgroup}; echo $$ >{cgroup}/cgroup.procs
            exec systemd-nspawn --quiet --register=no --keep-unit --console=pipe \
                --directory={self.root} --machine={self.name} --link-journal=no --timezone=off \
                --resolv-conf=off --bind-ro={self._site.hosts}:/etc/hosts \
                --network-namespace-path=/run/netns/{self.name} \
                {shlex.join(map(str, arguments))}""", self.log)

    def boot(self, *options):
        self.start(*options, "--boot", "--", "--unit=basic.target")

    def wait_booted(self):
        wait_until(lambda: self.attempt("systemctl is-active basic.target").returncode == 0,
                   f"{self.name} has booted")

    def terminate(self):
        os.kill(int(self._first_process()), signal.SIGTERM)

    def attempt(self, script, check=False):
        """Runs a script as root, beside what was started last. Gives a CompletedProcess."""
        return _run(["nsenter", "--all", "--target", self._first_process(), "bash", "-e", "-o",
                     "pipefail", "-c", f"cd; {script}"], check)

    def run(self, script):
        """The same for a script that must succeed. Gives what it printed."""
        return self.attempt(script, check=True).stdout

    def _first_process(self):
        def find():
            for members in payload / "init.scope/cgroup.procs", payload / "cgroup.procs":
                if members.exists() and (pids := members.read_text().split()):
                    return pids[0]
            return None

        payload = self._site.cgroup / f"{self.name}-{self._runs}/payload"
        return wait_until(find, f"{self.name} runs")
