"""/metrics, and the alert rules and the dashboard that rest on it, with a real Prometheus."""

import contextlib
import http.client
import json
import re
import subprocess
import time
import urllib.parse

import pytest

from harness import ROOT, Port, RespError, wait_until
from harness.tls import Authority
from harness.web import watched

MONITORING = ROOT / "packaging" / "monitoring"
RULE_TESTS = ROOT / "tests" / "system" / "data" / "alerts_test.yml"
READS = 'request_duration_seconds_count{kind="read"}'
WRITES = 'request_duration_seconds_count{kind="write"}'
WITH_TLS_ONLY = {"holdfast_certificate_expiry_time_seconds"}


def promtool(*arguments, **options):
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def wait_for_metrics(member, expected):
    metrics = {}

    def have_followed():
        nonlocal metrics
        metrics = member.web.metrics()
        return expected.items() <= metrics.items()

    with contextlib.suppress(AssertionError):
        wait_until(have_followed, "the metrics follow")
    assert {name: metrics.get(name) for name in expected} == expected
    return metrics


@contextlib.contextmanager
def prometheus(directory, group):
    """Gives a function that answers a query with its series."""
    def query(expression):
        with contextlib.closing(http.client.HTTPConnection(port.address)) as connection:
            connection.request("GET", "/api/v1/query?query=" + urllib.parse.quote(expression))
            response = connection.getresponse()
            assert response.status in (200, 503), response.read()  # 503 while it starts.
            return json.load(response)["data"]["result"] if response.status == 200 else []

    (directory / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "2s"},  # A scrape that takes longer counts as an outage.
        "rule_files": [str(MONITORING / "alerts.yml")],
        "scrape_configs": [{"job_name": "holdfast", "static_configs": [
            {"targets": [member.web.port.address for member in group]}]}]}))
    with contextlib.closing(Port()) as port, subprocess.Popen(
            ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
             f"--web.listen-address={port.address}", "--log.level=warn"], cwd=directory) as process:
        def has_scraped():
            with contextlib.suppress(ConnectionError):
                return len(query("count_over_time(holdfast_ready[1m]) > 1")) == len(group.members)

        try:
            wait_until(has_scraped, "Prometheus has scraped every member twice")
            yield query
        finally:
            process.kill()


def test_every_alert_fires_when_it_should_and_only_then():
    promtool("check", "rules", "--lint-fatal", MONITORING / "alerts.yml")
    promtool("test", "rules", RULE_TESTS)
    assert (set(re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text()))
            == set(re.findall(r'alertname="(\w+)"', RULE_TESTS.read_text())))


def test_the_metrics_count_what_happened(make_group):
    group = watched(make_group)
    primary, (secondary, other) = group.primary(), group.secondaries()
    for member, count in (primary, 30), (secondary, 7):
        with member.resp() as client:
            client.call("SET", "k0", "v")  # Once this shows, so do the harness's own reads.
            reads = wait_for_metrics(member, {WRITES: 1})[READS]
            client.pipeline([("SET", f"k{n}", "v") for n in range(count)])
            client.pipeline([("GET", f"k{n}") for n in range(2 * count)])
            client.call("PING")
        wait_for_metrics(member, {WRITES: 1 + count, READS: reads + 2 * count, "keys": 30,
                                  "primary": member is primary, "elections_total": 0})
    metrics = wait_for_metrics(primary, {
        "keyspace_hits_total": 44, "spare_members": 1, "voters": 3,
        f'peer_up{{peer="{other.id}"}}': 1, f'peer_lag_seconds{{peer="{other.id}"}}': 0})
    assert metrics["log_sync_duration_seconds_count"] > 0
    assert "spare_members" not in secondary.web.metrics()

    group.switch_to(secondary)
    wait_for_metrics(other, {"elections_total": 1, "epoch": metrics["epoch"] + 1})
    other.kill()
    wait_for_metrics(secondary, {f'peer_up{{peer="{other.id}"}}': 0, "spare_members": 0})

    before = secondary.web.metrics()
    primary.kill()
    with pytest.raises(RespError):
        secondary.resp().call("SET", "k", "v")
    after = wait_for_metrics(secondary, {"timed_out_requests_total": 1, "has_primary": 0})
    quick, every = ('request_duration_seconds_bucket{kind="write",le="%s"}' % bound
                    for bound in ["0.5", "+Inf"])
    assert (after[quick], after[every]) == (before[quick], before[every] + 1)


def test_a_slow_disk_shows_in_the_sync_times(make_faulty_group):
    member = watched(make_faulty_group, 1)["a"]
    member.disk.slow(0.11, files="log", calls="sync")
    member.resp().call("SET", "k", "v")

    def slow_syncs():
        metrics = member.web.metrics()
        return (metrics["log_sync_duration_seconds_count"]
                - metrics['log_sync_duration_seconds_bucket{le="0.1"}'])

    wait_until(slow_syncs, "a sync has taken over 100 ms")
    member.disk.heal()


def test_the_manual_the_rules_and_the_dashboard_match_the_real_metrics(make_group, tmp_path):
    group = watched(make_group, max_data="1MB")
    text = group.primary().web.request("/metrics").text
    promtool("check", "metrics", input=text)
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    assert (set(re.findall(r"^\| `(holdfast_\w+)` \|", manual, re.MULTILINE))
            == set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE)) | WITH_TLS_ONLY)

    rules = (MONITORING / "alerts.yml").read_text()
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    with prometheus(tmp_path, group) as query:
        for name in set(re.findall(r"holdfast_\w+", rules)) - WITH_TLS_ONLY:
            assert query(name), name
        for expression in re.findall(r"expr: (.*)", rules):
            wait_until(lambda: query(expression) == [], f"{expression} is false of a healthy group")
        name, label = re.fullmatch(r"label_values\((\w+), (\w+)\)",
                                   dashboard["templating"]["list"][1]["query"]).groups()
        (chosen,) = {series["metric"][label] for series in query(name)}
        for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
            found = query(target["expr"].replace("$group", chosen)
                          .replace("$__rate_interval", "1m"))
            assert found, target
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(found[0]["metric"])


def test_the_certificate_gauge_says_when_to_renew(make_group, tmp_path):
    authority = Authority(tmp_path / "authority")
    member = watched(make_group, 1, tls=authority.context(), **authority.flags("a", days=3))["a"]
    expiry_s = member.web.metrics()["certificate_expiry_time_seconds"]
    assert expiry_s == pytest.approx(time.time() + 3 * 86400, abs=600)
