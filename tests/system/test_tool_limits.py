"""`holdfast limit` against a real member."""

import json
import re

import pytest

from harness.tool import Tool

HOUR_MS = 3_600_000


@pytest.fixture
def limit(lone):
    return Tool(lone, "limit")


def answer_of(limit, *words):
    result = limit.run(*words, "--json")
    answer = json.loads(result.stdout)
    assert result.returncode == (0 if answer["allowed"] else 1)
    return answer


def test_a_limit_allows_its_rate_and_then_exits_1(limit):
    take = ["take", "ada", "--rate", "2/hour"]
    assert limit(*take) == "allowed key=ada limit=2 remaining=1 reset=1h\n"
    assert answer_of(limit, *take) == {
        "allowed": True, "key": "ada", "limit": 2, "remaining": 0, "retry_after_ms": 0,
        "reset_ms": HOUR_MS, "which": 0}

    denied = limit.run(*take)
    assert denied.returncode == 1 and denied.stderr.startswith("holdfast: denied: try again in 59m")
    assert re.fullmatch(r"denied key=ada limit=2 remaining=0 reset=\w+ retry-after=59m\w+\n",
                        denied.stdout)
    answer = answer_of(limit, *take)
    assert HOUR_MS - 60_000 < answer["retry_after_ms"] <= answer["reset_ms"] <= HOUR_MS

    assert limit("reset", *take[1:]) == "1\n"
    assert limit.json("reset", *take[1:]) == {"reset": 0}
    assert answer_of(limit, *take)["remaining"] == 1


@pytest.mark.parametrize("rates, amount, window_ms", [
    (["10/s", "10/sec", " 10 per Second "], 10, 1000),
    (["20/hour"], 20, HOUR_MS),
    (["1gb/d"], 10 ** 9, 24 * HOUR_MS),
    (["1 GiB/day"], 2 ** 30, 24 * HOUR_MS),
])
def test_rates_are_read_as_people_type_them(limit, rates, amount, window_ms):
    for rate in rates:
        answer = answer_of(limit, "take", rate, "--rate", rate)
        assert (answer["limit"], answer["reset_ms"]) == (amount, window_ms)


def test_a_cost_may_be_a_size_nothing_or_more_than_will_ever_fit(limit):
    upload = ["ada", "--rate", "1GB/d", "--cost"]
    assert answer_of(limit, "take", *upload, "25MB")["remaining"] == 975_000_000
    assert answer_of(limit, "take", *upload, "0")["remaining"] == 975_000_000
    assert answer_of(limit, "peek", *upload, "975MB")["allowed"]
    assert not answer_of(limit, "peek", *upload, "976MB")["allowed"]
    assert answer_of(limit, "take", *upload, "975MB")["remaining"] == 0

    assert answer_of(limit, "take", *upload, "2GB")["retry_after_ms"] is None
    hopeless = limit.run("take", *upload, "2GB")
    assert hopeless.stdout.endswith(" retry-after=never\n") and "for good" in hopeless.stderr


def test_a_smooth_limit_allows_its_burst(limit):
    take = ["take", "ada", "--rate", "60/h", "--smooth", "--burst", "2"]
    answers = [answer_of(limit, *take) for _ in range(3)]
    assert [answer["allowed"] for answer in answers] == [True, True, False]
    assert answers[-1]["limit"] == 2 and 0 < answers[-1]["retry_after_ms"] <= 60_000


def test_several_limits_are_taken_together_or_not_at_all(limit):
    user, address = ["ada", "--rate", "10/h", "--cost", "3"], ["ip", "--rate", "1/h"]
    assert answer_of(limit, "take", *user, *address)["allowed"]
    denial = answer_of(limit, "take", *user, *address)
    assert (denial["allowed"], denial["key"], denial["which"]) == (False, "ip", 1)
    assert answer_of(limit, "take", *user[1:], "ada")["remaining"] == 4
