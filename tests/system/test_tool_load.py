"""`holdfast status` on a member that is shedding."""

from harness import wait_until
from test_shedding import PATIENT, Flood, costly_incr


def test_status_answers_in_a_flood_and_counts_what_was_shed(make_group):
    lone = make_group(1, **PATIENT)
    assert "shed" not in lone.admin("status")
    with Flood(lone["a"], costly_incr(lone["a"], "count", 0.003)) as flood:
        wait_until(lambda: " ms on a, which is shedding\n" in lone.admin("status"), "it sheds")
        wait_until(flood.errors, "a request is refused")

    refused = sum(map(len, flood.replies)) - sum(map(len, flood.admitted()))
    assert lone.status()["load"]["shed"] == refused
    noun = "request" if refused == 1 else "requests"
    assert f"\nshed         {refused} {noun} (0 for a cache), and 0 past" in lone.admin("status")
