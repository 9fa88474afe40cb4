"""Fixtures that give a test real groups, and check afterwards that every member ended well."""

import shutil

import pytest

pytest.register_assert_rewrite("differential", "harness")

from harness import FaultyDisk, Group, redis_server  # noqa: E402 (after the line above)
from harness.importing import Source  # noqa: E402
from harness.network import run_in_own_network  # noqa: E402
from harness.stacks import Server  # noqa: E402

GROUPS = pytest.StashKey[list]()


@pytest.fixture
def make_group(request, tmp_path):
    """make_group(size=3, start=True, **options) gives a Group; see there for the options."""
    groups = request.node.stash[GROUPS] = []

    def make(size=3, *, start=True, **options):
        group = Group(tmp_path / f"group-{len(groups)}", size, **options)
        groups.append(group)
        if start:
            group.start()
        return group

    yield make
    problems = [problem for group in groups for problem in group.close()]
    shutil.rmtree(tmp_path)
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture
def make_faulty_group(make_group):
    """As make_group, and each member's `disk` is a FaultyDisk."""
    def make(*size, start=True, power_cuts=False, **options):
        group = make_group(*size, start=False, **options)
        for member in group.members + group.former:
            member.disk = FaultyDisk(member, power_cuts)
        if start:
            group.start()
        return group

    return make


@pytest.fixture
def group(make_group):
    """Members a, b and c, in sync mode and open to everybody, ready to serve."""
    return make_group()


@pytest.fixture
def lone(make_group):
    """A group of one, ready to serve."""
    return make_group(1)


@pytest.fixture
def member(lone):
    return lone["a"]


@pytest.fixture
def redis_port(tmp_path):
    """Of an empty Redis."""
    with redis_server(tmp_path) as port:
        yield port


@pytest.fixture
def source(redis_port):
    """A connection to that Redis, for an import."""
    with Source(redis_port) as connection:
        yield connection


@pytest.fixture
def serve(tmp_path_factory):
    """serve(environment, setup...) gives a listening Server for each file of stacks/."""
    directory = tmp_path_factory.mktemp("stacks")
    servers = []

    def start(environment, *setups):
        for setup in setups:
            servers.append(Server(setup, environment, directory / f"{len(servers)}.log"))
        for server in servers:
            server.wait_listening()
        return servers[-len(setups):]

    yield start
    for server in servers:
        server.close()
        print(f"The end of the log of {server.setup}:\n{server.log()[-3000:]}")
    shutil.rmtree(directory)


@pytest.fixture(params=["sync", "async"])
def mode(request):
    """Runs a test once in each mode of replication."""
    return request.param


def pytest_addoption(parser):
    parser.addoption("--full-size", action="store_true",
                     help="give tests that are scaled down for CI their whole data")


@pytest.fixture
def full_size(request):
    return request.config.getoption("--full-size")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if pyfuncitem.get_closest_marker("own_network") and run_in_own_network(pyfuncitem):
        return True
    return None


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows the members' logs beside a failure."""
    report = (yield).get_result()
    if report.failed:
        for group in item.stash.get(GROUPS, []):
            for member in group:
                tail = "\n".join(member.log().splitlines()[-100:])
                report.sections.append((f"log of {member.id} in {group.directory.name}", tail))
