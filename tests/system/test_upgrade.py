"""Rolling a release through a group."""

import struct

from harness import Connection, Load, wait_until
from harness.library import puppets, url_of
from harness.peer import introduce


class Counter:
    """Every call must succeed, and apply once."""

    def __init__(self, puppet, key):
        self._puppet, self._key, self._count = puppet, key, 0

    def step(self):
        self._count += 1
        assert self._puppet.call("increment", self._key) == str(self._count)
        assert self._puppet.call("get", self._key) == str(self._count)
        return True


def test_a_rolling_restart_under_load_costs_no_errors(make_group, mode):
    group = make_group(replication=mode, request_timeout="20s")
    with puppets() as connect:
        counters = [Counter(connect(api, url_of(member, *group.others(member), timeout="25s")),
                            api + member.id)
                    for member in group for api in ("blocking", "async")]
        with Load(counters) as load:
            for turn, member in enumerate(group):
                if turn > 0:  # So that primaries are restarted too, whoever inherits.
                    group.switch_to(member)
                member.stop()
                load.advance()
                group.start()
                load.advance()
    status = group.status()
    assert [status["protocol"], *(each["protocol"] for each in status["members"])] == [4] * 4


def test_the_group_speaks_the_newest_version_that_every_member_does(group, tmp_path):
    primary, (absent, _) = group.primary(), group.secondaries()
    (group_id,) = struct.unpack_from("<Q", (primary.data / "members").read_bytes(), 12)
    group.admin("backup", tmp_path / "backup")
    assert "protocol     4, release " in group.admin("status")
    absent.kill()
    wait_until(lambda: "is down" in primary.status().advice, "it is missed")

    def return_as(**versions):
        with Connection(primary.port) as connection:
            return introduce(connection, "", {"group_name": "holdfast", "group_id": group_id,
                                              "from": absent.id, "to": primary.id,
                                              **versions}).refusal

    assert return_as(oldest_protocol=4, newest_protocol=5, release="9.0") == ""
    assert group.status()["protocol"] == 4
    assert f"{absent.id} speaks up to 5, release 9.0" in group.admin("status")
    assert return_as() == ""  # The release before this one names no versions.
    assert group.status()["protocol"] == 3
    assert "a member is too old" in group.tool("restore", tmp_path / "backup").stderr

    too_new = return_as(oldest_protocol=5, newest_protocol=6)
    assert "speaks versions 5 to 6" in too_new and f"upgrade {primary.id}," in too_new
    assert f"upgrade {absent.id}," in return_as(oldest_protocol=1, newest_protocol=2)
    assert too_new in primary.log()
    group.start()
    assert group.status()["protocol"] == 4
