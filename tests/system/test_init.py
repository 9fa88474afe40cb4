"""`holdfast init`, and a group that runs from what it wrote."""

import configparser
import json
import os
import shutil
import stat
import subprocess

import pytest

from harness import BUILD, run_program, wait_until


def init(folder, *words):
    return run_program("holdfast", "init", "--out", folder, *words)


def settings_of(folder, member_id):
    parser = configparser.ConfigParser()
    parser.read_string("[all]\n" + (folder / member_id / "holdfast.conf").read_text())
    return dict(parser["all"])


def contents_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def shell(script):
    return subprocess.run(["bash", "-ec", script], capture_output=True, text=True,
                          env={**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"})


@pytest.fixture
def no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def test_a_group_runs_and_grows_from_what_init_wrote_and_all_files_are_private(make_group,
                                                                               no_umask):
    group = make_group(4, start=False)
    *founders, newcomer = group
    folder = group.directory / "it's here"
    advice = init(folder, "--http-port", "off", *(member.address for member in founders)).stdout
    exports = "".join(line + "\n" for line in advice.splitlines() if " export " in line)

    def start(member):
        member.options = {"config": folder / member.id / "holdfast.conf", "checkpoint_size": "64K"}
        member.start()

    def wait_for_roles(*roles):
        def has_them():
            result = shell(exports + "holdfast status --json")
            members = json.loads(result.stdout)["members"] if result.stdout else []
            return sorted(member["role"] for member in members) == list(roles)

        wait_until(has_them, f"the members are {roles}")

    for member in founders:
        start(member)
    wait_for_roles("primary", "secondary", "secondary")
    result = shell(advice[advice.index("  export "):]
                   + "head -c 200000 /dev/zero | holdfast set big --stdin\n"
                   + f"holdfast backup {group.directory}/backup\n"
                   + f"holdfast export {group.directory}/export")
    assert result.returncode == 0, result.stderr
    (group.directory / "wrong").write_text("not a password")
    assert "denied" in shell(
        f"{exports}holdfast --login app --password-file {group.directory}/wrong get big").stderr
    assert "denied" in shell(
        f"{exports}holdfast --server holdfasts://app:wrong@{founders[0].address} get big").stderr
    assert "denied" in shell(exports + "HOLDFAST_SECRET_FILE= holdfast get big").stderr
    assert "TLS" in shell(exports + "HOLDFAST_TLS_CA_FILE= holdfast --timeout 1s get big").stderr

    assert init(folder, "--http-port", "off", f"d={newcomer.address}",
                "--join", founders[0].address).returncode == 0
    start(newcomer)
    wait_for_roles("primary", "secondary", "secondary", "secondary")

    newcomer.stop()
    shutil.rmtree(folder / "d/data/store")
    start(newcomer)
    wait_until((folder / "d/data/set-aside").exists, "the damaged member has set its files aside")
    group.stop()

    written = [folder, *folder.rglob("*"), group.directory / "backup", group.directory / "export"]
    assert {"ca.key", "identity", "members", "log", "store"} <= {path.name for path in written}
    assert [path for path in written if stat.S_IMODE(path.stat().st_mode) & 0o77] == []


def test_each_host_gets_its_settings_and_a_certificate_for_its_name_alone(tmp_path):
    result = init(tmp_path, "DB1.example, west=10.0.0.2:7000", "[fd00::3]", "--group", "shop")
    assert "ssh root@db1.example" in result.stdout
    assert subprocess.run(["bash", "-n"], text=True, input="\n".join(
        line for line in result.stdout.splitlines() if line.startswith(" "))).returncode == 0
    assert settings_of(tmp_path, "a") == {
        "group": "shop", "id": "a", "listen": "0.0.0.0:7379", "http": "0.0.0.0:9379",
        "members": "a=db1.example:7379, west=10.0.0.2:7000, c=[fd00::3]:7379",
        "data": "/var/lib/holdfast", "secret-file": "secret", "users-only": "yes",
        "tls-cert-file": "member.crt", "tls-key-file": "member.key", "tls-ca-file": "ca.crt"}
    assert settings_of(tmp_path, "c")["listen"] == "[fd00::3]:7379"

    names = {"a": ["-verify_hostname", "db1.example"], "west": ["-verify_ip", "10.0.0.2"],
             "c": ["-verify_ip", "fd00::3"]}
    for member_id in names:
        folder = tmp_path / member_id
        checked = run_program("holdfast-server", "--config", folder / "holdfast.conf",
                              "--check-config")
        assert checked.returncode == 0, checked.stderr
        for owner, name in names.items():
            verified = subprocess.run(
                ["openssl", "verify", "-x509_strict", "-purpose", "sslserver", *name,
                 "-CAfile", tmp_path / "ca.crt", folder / "member.crt"], capture_output=True)
            assert (verified.returncode == 0) == (owner == member_id)
        assert not (folder / "ca.key").exists()


def test_members_on_one_host_get_their_own_ports_and_data(tmp_path):
    result = init(tmp_path, "db", "db", "other", "--no-tls", "--data", "/my data", "--json")
    members = json.loads(result.stdout)["members"]
    assert [(member["address"], member["http_port"]) for member in members] == [
        ("db:7379", 9379), ("db:7380", 9380), ("other:7379", 9379)]
    for member, data in zip(members, ["/my data/a", "/my data/b", "/my data"]):
        listing = run_program("holdfast-server", "--config", member["config"], "--check-config")
        assert f"data = {data}  #" in listing.stdout and "tls" not in listing.stdout


def test_a_lone_member_needs_its_one_time_init(tmp_path):
    assert "--init" in init(tmp_path, "db1.example").stdout
    assert "members" not in settings_of(tmp_path, "a")


def test_init_overwrites_nothing_and_leaves_nothing_half_done(tmp_path):
    (tmp_path / "c").mkdir()
    result = init(tmp_path, "x", "y", "z")
    assert result.returncode == 3 and "c exists, so nothing was written" in result.stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "c"]

    assert init(tmp_path, "x", "y").returncode == 0
    before = contents_of(tmp_path)
    assert init(tmp_path, "p=x", "q=y").returncode == 3
    result = init(tmp_path, "new=w", "b=z", "--join", "x:7379")
    assert result.returncode == 3 and "move its folder away first" in result.stderr
    assert contents_of(tmp_path) == before

    (tmp_path / "b").rename(tmp_path / "b.old")
    assert init(tmp_path, "b=z", "--join", "x:7379").returncode == 0


@pytest.mark.parametrize("words, cause", [
    (["0.0.0.0"], "nobody can dial"), (["x:1", "X:1"], "two members are at"),
    (["b=x", "y"], "two members are called b"), (["..=x"], "not a name"), (["x;y"], "not a host"),
    (["x:99999"], "not a host"), (["localhost", "x"], "loopback for all"), ([","], "no host"),
    (["x"] * 16, "at most 15"), (["x", "--data", "/a\nid = b"], "cannot hold"),
    (["x", "--http-port", "7379"], "cannot serve HTTP"), (["x", "--join", "y:1"], "ID=HOST"),
])
def test_a_wrong_plan_is_refused_before_anything_is_written(tmp_path, words, cause):
    result = init(tmp_path / "out", *words)
    assert result.returncode == 2 and cause in result.stderr
    assert not (tmp_path / "out").exists()
