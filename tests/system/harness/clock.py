"""A member's clocks, which libfaketime makes jump or drift."""

import sysconfig
from pathlib import Path

from .disk import preload

LIBRARY = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "faketime/libfaketimeMT.so.1")


class FakeClock:
    """Make it before the member starts. The clocks are right until it is told otherwise."""

    def __init__(self, member):
        assert LIBRARY.exists(), f"{LIBRARY} is missing: install libfaketime"
        self._environment = member.environment
        self._offset = member.data.with_name(f"clock-of-{member.data.name}")
        self.set_wall(0)
        self.set_rate(1)
        preload(member, LIBRARY)
        member.environment.update(FAKETIME_TIMESTAMP_FILE=str(self._offset), NO_FAKE_STAT="1")
        member.exit_hooks.append(_remove_shared_memory)

    def set_wall(self, offset_s):
        """Steps the wall clock alone, at once, to so far from the true time."""
        temporary = self._offset.with_suffix(".new")
        temporary.write_text(f"{offset_s:+}\n")
        temporary.replace(self._offset)

    def set_rate(self, rate):
        """From the member's next start, all its clocks run so many times as fast as they should.

        libfaketime has one setting for all that it fakes, so set_wall() works only at a rate of 1.
        """
        self.rate = rate
        steady = {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_NO_CACHE": "1"}
        drifting = {"FAKETIME": f"+0 x{rate}"}
        for name in (*steady, *drifting):
            self._environment.pop(name, None)
        self._environment.update(steady if rate == 1 else drifting)


def _remove_shared_memory(pid):
    """A killed process leaves these, and they would stop the next one that gets its pid."""
    for name in f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}":
        Path("/dev/shm", name).unlink(missing_ok=True)
