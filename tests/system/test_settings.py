"""A member that is set up by a file and by variables, and its log."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run_program


def test_the_reference_is_current():
    printed = subprocess.run([BUILD / "tests/bin/print_settings_reference"], check=True,
                             capture_output=True, text=True).stdout
    assert (ROOT / "docs/settings.md").read_text() == printed, \
        "run: cmake --build build -t settings-reference"


def test_a_member_runs_from_a_file_that_can_be_checked_beside_it(make_group):
    group = make_group(1, start=False)
    member = group["a"]
    config = group.directory / "holdfast.conf"
    config.write_text(f"listen = {member.address}\ndata = kept\nmax-value = 1KiB\n")
    member.options = {"config": config}
    member.environment = {"HOLDFAST_MAX_VALUE": "2KiB", "HOLDFAST_COLOUR": "teal"}

    def check():
        return run_program("holdfast-server", "--config", config, "--check-config", "--id", "a",
                           env={**os.environ, **member.environment})

    assert check().returncode == 0 and not (group.directory / "kept").exists()
    member.start()
    group.primary()
    fits, too_large = member.resp().pipeline([("SET", "k", "v" * 2048), ("SET", "k", "v" * 2049)])
    assert fits == "OK" and isinstance(too_large, Exception)
    assert (group.directory / "kept/identity").exists()
    assert re.search("no settings: .*HOLDFAST_COLOUR", member.log())
    assert "warning: variables overrule the config file: HOLDFAST_MAX_VALUE\n" in member.log()

    assert check().stdout.splitlines()[:4] == [
        "id = a  # --id", f"data = {group.directory}/kept  # line 2",
        f"listen = {member.address}  # line 1", "max-value = 2KiB  # HOLDFAST_MAX_VALUE"]
    config.write_text("id = a\nmax-dta = 1GB\n")
    result = check()
    assert (result.returncode, result.stdout, result.stderr) == (
        2, "", f"holdfast-server: {config}:2: unknown setting max-dta: did you mean max-data?\n")


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_text_from_outside_stays_within_its_line_of_the_log(tmp_path, log_format):
    data = os.fsencode(tmp_path) + b'/a"b\\c\nd\x1b\xe2\x80\xa8\xff'
    result = subprocess.run([BUILD / "bin/holdfast-server", "--init", "--data", data,
                             "--log-format", log_format], check=True, capture_output=True)
    (line,) = result.stderr.decode("ascii").splitlines()
    if log_format == "json":
        line = "{time} {level}: {message}".format(**json.loads(line))
    assert re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z info: ", line)
    assert r'/a"b\c?d?\xe2\x80\xa8\xff is ready' in line


def test_a_failure_to_start_is_json_too():
    result = run_program("holdfast-server", "--max-lag", "5", "--log-format", "json")
    event = json.loads(result.stderr)
    assert (result.returncode, event["level"]) == (2, "error") and "--max-lag" in event["message"]


@pytest.mark.parametrize("flags, is_random", [({}, False), ({"read_ahead": "off"}, True)])
def test_read_ahead_decides_what_the_kernel_is_told_of_the_store(make_group, flags, is_random):
    maps = Path(f"/proc/{make_group(1, **flags)['a'].process.pid}/smaps").read_text()
    advice = re.search(r"/data\.mdb\n.*?^VmFlags:(.*?)$", maps, re.DOTALL | re.MULTILINE)[1]
    assert ("rr" in advice.split()) == is_random
