#!/usr/bin/python3
"""Saves a data directory and a backup of the release in build/, for test_older_data.py.

Run it once for each release, and add the new folder to RELEASES there. The ids and the password in
facts.json open nothing but these files.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from harness import Group, everything, run_program


def without_owner(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def save(group, folder):
    member = group["a"]
    group.start()
    facts = everything.fill(group)
    group.admin("backup", folder / "group.backup")  # It brings a checkpoint.
    member.resp().pipeline([("SELECT", 1), ("SET", "late", "in the log")])
    member.kill()
    with tarfile.open(folder / "directory.tar.xz", "w:xz") as archive:
        archive.add(member.data, ".", filter=without_owner)
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


def main():
    release = run_program("holdfast", "--version").stdout.split()[1]
    folder = Path(__file__).parent / f"data/release-{release}"
    folder.mkdir()  # What a release wrote is never replaced.
    with tempfile.TemporaryDirectory() as scratch:
        group = Group(Path(scratch) / "group", 1)
        try:
            save(group, folder)
        finally:
            group.close()


if __name__ == "__main__":
    main()
