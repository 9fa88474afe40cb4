"""What the system tests stand on: real members, and clients that hide nothing of the wire.

    def test_a_write_survives_its_primary(group):
        primary, (secondary, _) = group.primary(), group.secondaries()
        assert primary.resp().call("SET", "colour", "teal") == "OK"
        primary.kill()
        assert secondary.resp().call("GET", "colour") == b"teal"
"""

from .clock import FakeClock
from .disk import FaultyDisk
from .group import Group, running_group
from .load import Ledger, Load, exact_clients
from .member import Member
from .native import NativeClient, NativeError, pb
from .programs import BUILD, ROOT, program, run_program
from .reference import redis_server
from .resp import RespClient, RespError
from .waiting import PATIENCE_S, wait_until
from .wire import Connection, Port

__all__ = [
    "BUILD", "PATIENCE_S", "ROOT", "Connection", "FakeClock", "FaultyDisk", "Group", "Ledger",
    "Load", "Member", "NativeClient", "NativeError", "Port", "RespClient", "RespError",
    "exact_clients", "pb", "program", "redis_server", "run_program", "running_group", "wait_until",
]
