"""How members find each other: what they remember, moves, host names and IPv6."""

import shutil

import pytest

from harness import RespError, run_program, wait_until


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
