"""Types docs/operating.md, word for word, on four machines that run systemd."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BUILD, ROOT, Load, wait_until
from harness.manual import shell_blocks
from harness.site import Site, needs_a_site

MEMBERS = ["db1", "db2", "db3"]
AS_APP = "REDISCLI_AUTH=$(cat app.password) redis-cli --user app --no-auth-warning"
TLS = "-p 7379 --tls --cacert /etc/holdfast-group/ca.crt"

# The other machines' disks are mounted on ops.
SCP = r"""#!/bin/bash
target=${!#}
path=${target#*:}
[[ $path == /* ]] || path=/root/$path
exec cp "${@:1:$#-1}" "/mnt/${target%%:*}$path"
"""


class Operator:
    def __init__(self, site):
        self.ops, self.members = site["ops"], [site[name] for name in MEMBERS]
        self.sections = shell_blocks("docs/operating.md")

    def on_ops(self, script):
        """In one shell, as far as its variables go."""
        return self.ops.run(f"touch .shell; . .shell\n{script}\nexport -p >.$$; mv .$$ .shell")

    def type_next(self, title):
        """Types a section's next block where it says to, and gives what was printed."""
        block = self.sections[title].pop(0)
        if block.startswith("# On ops\n"):
            return self.on_ops(block)
        at_once = {"# On every member": 3, "# On one member after another": 1}[block.split("\n")[0]]
        with ThreadPoolExecutor(at_once) as pool:
            return "".join(pool.map(lambda machine: machine.run(block), self.members))

    def redis(self, words, host="db2"):
        return self.on_ops(f"{AS_APP} -h {host}.example {TLS} {words}").strip()

    def status(self):
        return json.loads(self.on_ops("holdfast status --json"))

    def prometheus(self, path):
        result = self.ops.attempt(f"curl -fs 'http://localhost:9090/api/v1/{path}'")
        return result.returncode == 0 and json.loads(result.stdout)["data"]

    def measure(self, query):
        data = self.prometheus(f"query?query={query}")
        return data and [float(row["value"][1]) for row in data["result"]]


class Counter:
    """An app that must see no error, and each of its writes applied once."""

    def __init__(self, machine):
        self._machine, self.count = machine, 0

    def step(self):
        self.count += 1
        assert self._machine.run(
            ". /etc/holdfast-group/env; unset HOLDFAST_SECRET_FILE\n"
            "holdfast --login app --password-file app.password incr visits") == f"{self.count}\n"
        return True


@pytest.fixture
def operator(tmp_path):
    with Site(tmp_path, [*MEMBERS, "ops"]) as site:
        ops = site["ops"]
        for name in MEMBERS:
            site.name(f"{name}.example", site[name])
            site[name].boot()
        (ops.files / "usr/local/bin/scp").write_text(SCP)
        (ops.files / "usr/local/bin/scp").chmod(0o755)
        ops.boot(*(f"--bind={site[name].root}:/mnt/{name}.example:norbind" for name in MEMBERS))

        subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path],
                       check=True)
        for package in tmp_path.glob("*.deb"):
            shutil.copy(package, ops.files / "root")
        for machine in site.machines.values():
            machine.wait_booted()

        yield Operator(site)
        for machine in site.machines.values():
            print(machine.attempt("journalctl -n 60 -u holdfast -u prometheus").stdout)
    shutil.rmtree(tmp_path)


def assert_the_packages_name_what_they_need(ops):
    """This machine has every library already, so installing them would not show a gap."""
    programs = {"holdfast-server": "bin/holdfast-server", "holdfast-tool": "bin/holdfast",
                "libholdfast0": "lib/libholdfast.so.0"}
    for package, path in programs.items():
        depends = ops.run(f"dpkg-deb --field {package}_*.deb Depends")
        owners = ops.run(f"""
            dpkg-deb --extract {package}_*.deb unpacked
            dpkg --search $(readelf -d unpacked/usr/{path} |
                            sed -n 's|.*NEEDED.*\\[\\(.*\\)]|*-linux-gnu/\\1|p') | cut -d: -f1""")
        assert "libc6" in owners and set(owners.split()) <= set(re.split("[ ,\n]", depends))


def assert_the_unit_is_hardened(member):
    assert member.run("systemd-analyze verify holdfast.service 2>&1") == ""
    member.run("systemd-analyze security --offline=true --threshold=15 holdfast.service")
    status = member.run("cat /proc/$(systemctl show -P MainPID holdfast)/status")
    assert re.search(r"^Uid:\t[1-9].*^CapBnd:\t0+$.*^NoNewPrivs:\t1$", status, re.M | re.S)
    assert member.run("find /etc/holdfast /var/lib/holdfast -perm /077") == ""


def assert_strangers_are_kept_out(operator):
    assert "NOAUTH" in operator.ops.run(f"redis-cli -h db1.example {TLS} get motd")
    assert "TLS" in operator.ops.attempt(f"{AS_APP} -h db1.example -p 7379 get motd 2>&1").stdout
    assert "NOPERM" in operator.redis("client list")


def assert_a_c_program_builds_and_runs(operator):
    shutil.copy(ROOT / "tests/system/consumer/visit.c", operator.ops.files / "root")
    assert " tea " in operator.on_ops("""
        dpkg --install libholdfast*.deb
        cc visit.c -o visit $(pkg-config --cflags --libs holdfast)
        url=holdfasts://app:$(cat app.password)@$HOLDFAST_SERVER
        ./visit "$url?tls_ca_file=$HOLDFAST_TLS_CA_FILE"
        """).replace("\n", " ")


def assert_a_lone_member_starts_as_init_says(ops, member):
    member.run("systemctl stop holdfast; rm -r /etc/holdfast /var/lib/holdfast")
    advice = ops.run(f"holdfast init {member.name}.example --out lone")
    ops.run(f"scp -r lone/a {member.name}.example:lone")
    script = re.search(r"ssh root@\S+ ('.*?')", advice, re.S)[1]
    member.run(f"tar -C lone -c . | sh -c {script}")
    exports = "\n".join(re.findall(r"export .*", advice))
    assert "primary" in ops.run(f"{exports}\nholdfast set key value; holdfast status")


def process_ids(operator):
    return {member.run("systemctl show -P MainPID holdfast") + member.name
            for member in operator.members}


@needs_a_site
@pytest.mark.heavy
def test_the_operators_guide(operator):
    db1 = operator.members[0]
    operator.type_next("1. Write the settings")
    operator.type_next("2. Start the members")
    operator.type_next("2. Start the members")
    wait_until(lambda: operator.status()["spare_members"] == 1, "a member can be spared")
    operator.type_next("3. Let an app in")
    operator.type_next("4. Watch it")

    assert_the_packages_name_what_they_need(operator.ops)
    assert_the_unit_is_hardened(db1)
    assert db1.run("systemctl show -P StartLimitIntervalUSec holdfast") == "0\n"
    assert_strangers_are_kept_out(operator)
    assert_a_c_program_builds_and_runs(operator)
    wait_until(lambda: operator.measure("holdfast_ready") == [1, 1, 1], "all three are scraped")
    wait_until(lambda: operator.measure("sum(holdfast_primary)") == [1], "one is the primary")
    assert operator.prometheus("rules")["groups"][0]["rules"]

    # Neither an upgrade of the package nor a reload restarts a member.
    before, epoch = process_ids(operator), operator.status()["epoch"]
    db1.run("dpkg --install holdfast-server_*.deb; systemctl reload holdfast")
    assert process_ids(operator) == before
    counter = Counter(operator.ops)
    with Load([counter], first_steps=3) as load:
        operator.type_next("Restart or upgrade")
        load.advance(3)
    assert not process_ids(operator) & before and operator.status()["epoch"] > epoch

    operator.on_ops(f"seq -f 'SET key:%g value EX 3600' 500 | {AS_APP} -h db3.example {TLS}")
    session = operator.on_ops("holdfast session create --user alice cart=tea").strip()
    exported = sorted(operator.on_ops("holdfast export").splitlines())
    operator.type_next("5. Back it up")
    assert "holdfast-backup.service" in operator.ops.run("systemctl list-timers")

    operator.type_next("Restore")
    for member in operator.members:
        member.run("rm -r /var/lib/holdfast.*")
    operator.type_next("Restore")
    assert operator.on_ops("holdfast --timeout 30s scan") == ""
    operator.type_next("Restore")
    assert len(exported) > 500
    assert sorted(operator.on_ops("holdfast export").splitlines()) == exported
    assert operator.redis("get visits") == str(counter.count)
    assert 3000 < int(operator.redis("ttl key:500")) <= 3600
    assert operator.on_ops(f"holdfast session get {session} cart") == "tea\n"
    assert not any(operator.sections.values()), "a block was not typed"

    db1.run("dpkg --purge holdfast-server; test -s /var/lib/holdfast/identity")
    assert db1.attempt("systemctl is-active holdfast").stdout == "inactive\n"

    assert_a_lone_member_starts_as_init_says(operator.ops, operator.members[1])
