"""How members find each other: what they remember, moves, host names and IPv6."""

import shutil

import pytest

from harness import Load, RespError, exact_clients, run_program, wait_until
from harness.disk import build_shim, preload


def forget_all_but_the_members(member):
    (member.data / "identity").unlink()
    for name in ("log", "store"):
        shutil.rmtree(member.data / name)


def test_a_member_restarts_and_refills_with_no_flag_but_its_id_and_directory(group):
    group.primary().resp().call("SET", "key", "value")
    group.stop()
    forget_all_but_the_members(group["a"])
    for member in group:
        member.options.update(members=None, listen=None)
    group.start()
    group.switch_to(group["a"])
    assert group["a"].resp().call("GET", "key") == b"value"


def test_members_that_remember_a_group_never_found_another(make_group):
    group = make_group(request_timeout="1s")
    group.stop()
    for member in group:
        forget_all_but_the_members(member)
        member.start()
    with pytest.raises(RespError, match="^MASTERDOWN"):
        group["a"].resp().call("SET", "key", "value")


@pytest.mark.parametrize("spoil", [lambda path: path.write_bytes(path.read_bytes()[:-1]),
                                   lambda path: path.unlink()], ids=["damaged", "missing"])
def test_the_members_file_is_made_again_from_the_log(group, spoil):
    member = group["c"]
    member.stop()
    spoil(member.data / "members")
    member.options["members"] = None
    group.start()
    member.stop()
    forget_all_but_the_members(member)
    group.start()


def test_the_list_of_another_group_is_refused(group):
    member = group["c"]
    member.stop()
    others = f"c={member.address},x={group['a'].address},y={group['b'].address}"
    result = run_program("holdfast-server", *member.arguments(members=others))
    assert result.returncode == 1 and "whose members are a,b,c" in result.stderr
    group.start()


def test_clients_are_told_the_advertised_address(make_group):
    group = make_group(start=False)
    group["a"].options["advertise"] = f"localhost:{group['a'].port}"
    group.start()
    for member in group:
        wait_until(lambda: member.status().members[0].address == f"localhost:{group['a'].port}",
                   f"{member} gives that address")


def logged_address(group, member):
    """Asks a newcomer, which has no other source than the log."""
    newcomer = group.add(non_voting=True)
    (address,) = [row.address for row in newcomer.status().members if row.id == member.id]
    group.remove(newcomer)
    return address


@pytest.mark.parametrize("keeps_list", [True, False], ids=["old-list", "no-list"])
def test_a_member_returns_on_a_new_address_and_nobody_else_restarts(make_group, keeps_list):
    group = make_group(request_timeout="20s")
    mover, others = group["a"], group.others(group["a"])
    with Load(exact_clients(others)) as load:
        mover.kill()
        mover.move()
        if not keeps_list:
            mover.options["members"] = None
        group.start()
        group.switch_to(mover)
        load.advance()
    assert logged_address(group, mover) == mover.address

    # The others' --members still has the old address, and one of them has forgotten the new.
    group.kill()
    others[0].wipe()
    group.start()
    group.switch_to(others[0])
    others[1].kill()
    assert mover.resp().call("SET", "key", "value") == "OK"


def test_a_pair_finds_its_secondary_at_a_new_address_though_it_has_no_primary(make_group):
    group = make_group(2)
    secondary = group.secondaries()[0]
    secondary.kill()
    secondary.move()
    group.start()
    assert secondary.resp().call("SET", "key", "value") == "OK"


def test_a_member_on_a_wildcard_address_takes_in_others_once_it_advertises_one(make_group):
    group = make_group(1, start=False, members=None, secret="sixteen bytes or more",
                       password="for clients")
    first, second = group["a"], group.add(start=False)
    for member in group:
        member.options["listen"] = f"0.0.0.0:{member.port}"
    assert run_program("holdfast-server", *first.arguments(init=True)).returncode == 0
    first.start()
    assert "add --advertise" in run_program("holdfast-server", *second.arguments()).stderr
    second.options["advertise"] = second.address
    assert "restart it with --advertise" in run_program("holdfast-server",
                                                        *second.arguments()).stderr
    first.stop()
    first.options["advertise"] = first.address
    group.start()
    group.switch_to(second)


def test_names_are_looked_up_again_and_a_lookup_that_hangs_delays_nothing(make_group, tmp_path):
    group = make_group(start=False, request_timeout="20s")
    a, b, c = group
    for member in group:
        preload(member, build_shim("faulty_names"))
        member.environment["FAULTY_NAMES"] = str(tmp_path)
        member.options["members"] = ",".join(f"{m.id}={m.id}.test:{m.port}" for m in group)
        (tmp_path / f"{member.id}.test").write_text(member.host)
    group.start()

    with Load(exact_clients([b])) as load:
        c.kill()
        (tmp_path / "c.test").unlink()
        wait_until(lambda: "cannot look up c.test" in a.log(), "the failure is logged")
        (tmp_path / "c.test").write_text("hang")
        load.advance()
        assert a.status().epoch == 1

        c.host = "127.0.0.2"
        c.options["listen"] = c.address = f"{c.host}:{c.port}"
        (tmp_path / "c.test").write_text(c.host)
        group.start()

        for member in group:
            (tmp_path / f"{member.id}.test").write_text("hang")
        a.kill()
        load.advance()
    group.stop()  # With lookups of a.test under way.


@pytest.mark.parametrize("option", ["listen", "http"])
def test_its_own_name_failing_to_resolve_is_not_wrong_usage(make_group, tmp_path, option):
    member = make_group(1, start=False)["a"]
    preload(member, build_shim("faulty_names"))
    member.environment["FAULTY_NAMES"] = str(tmp_path)
    member.options[option] = f"a.test:{member.port}"
    member.start(wait=False)
    assert member.wait_exit() == 1 and "look up a.test" in member.log()


def test_a_group_on_ipv6(make_group):
    group = make_group(2, start=False)
    newcomer = group.add(start=False)
    try:
        for member in group:
            member.move("::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    for member in group.others(newcomer):
        member.options["members"] = f"a={group['a'].address},b={group['b'].address}"
    newcomer.options["join"] = group["b"].address
    group.start()
    group.admin("set", "key", "value")
    group.primary().kill()
    assert group.admin("get", "key") == "value\n"
    assert [row["address"] for row in group.status()["members"]] == group.addresses.split(",")
