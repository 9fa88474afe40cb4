"""A network with nothing but loopback, for clients that dial whatever address they are told."""

import os
import subprocess
import sys

import pytest

_INSIDE = "HOLDFAST_TEST_HAS_OWN_NETWORK"
_ENTER = ["unshare", "--map-root-user", "--net", "sh", "-c",
          'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', "sh"]


def run_in_own_network(item):
    """Runs a test in another pytest, in namespaces of its own. False if this is that pytest."""
    if _INSIDE in os.environ:
        return False
    probe = subprocess.run(["unshare", "--map-root-user", "--net", "true"], capture_output=True,
                           text=True)
    if probe.returncode != 0:
        pytest.skip(f"this machine allows no network in a user namespace: {probe.stderr}")

    # It times out before this one does, so that it can end what it started.
    result = subprocess.run(
        [*_ENTER, sys.executable, "-m", "pytest", "--quiet", "--timeout", "150", "--basetemp",
         item.funcargs["tmp_path"] / "inside", f"{item.path}::{item.name}"],
        env={**os.environ, _INSIDE: "1"}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        text=True)
    if result.returncode != 0 or "1 passed" not in result.stdout:
        pytest.fail(result.stdout, pytrace=False)
    return True
