"""The fault runner's checks accept what is right and reject what is wrong."""

import itertools
import random

import pytest

from faults import checks
from faults.history import MEANINGS, Operation, Outcome
from faults.linearizability import as_known_at, find_violation, offending_part
from faults.workload import ledger_value

UNKNOWN, REFUSED = Outcome.UNKNOWN, Outcome.NOT_APPLIED
CAS = "compare-and-swap"


def op(sent_at, answered_at, kind, argument=None, result=None, key="register:0:0"):
    """`result` may be an Outcome instead."""
    if isinstance(result, Outcome):
        return Operation(key, kind, argument, sent_at, answered_at, result)
    return Operation(key, kind, argument, sent_at, answered_at, Outcome.DONE, result)


def read(sent_at, answered_at, result):
    return op(sent_at, answered_at, "read", None, result)


RIGHT = {
    "a read during a write sees either value": [
        op(0, 9, "write", "a"), read(1, 2, None), read(3, 4, "a")],
    "writes apply against the order of their answers": [
        op(0, 3, "write", "a"), op(1, 4, "write", "b"), read(5, 6, "a")],
    "an unknown write never applies": [op(0, 1, "write", "a", UNKNOWN), read(2, 3, None)],
    "an unknown write applies long after": [
        op(0, 1, "write", "a", UNKNOWN), op(2, 3, "write", "b"), read(4, 5, "b"), read(6, 7, "a")],
    "unknown operations chain": [
        op(0, 1, CAS, ("a", "b"), UNKNOWN), op(2, 3, "write", "a", UNKNOWN), read(4, 5, "b")],
    "the right one of two unknown writes is saved for later": [
        op(0, 1, "write", "a", UNKNOWN), op(0, 1, "write", "b", UNKNOWN),
        op(2, 3, "delete", None, True), read(4, 5, "a")],
}

# The last operation is the culprit.
WRONG = {
    "a stale read": [op(0, 1, "write", "a"), op(2, 3, "write", "b"), read(4, 5, "a")],
    "a lost write": [op(0, 1, "write", "a"), read(2, 3, None)],
    "a read goes back": [op(0, 9, "write", "a"), read(1, 2, "a"), read(3, 4, None)],
    "a read of the future": [op(2, 3, "write", "a"), read(0, 1, "a")],
    "a refused write applies": [op(0, 1, "write", "a", REFUSED), read(2, 3, "a")],
    "an unknown write is taken back": [
        op(0, 1, "write", "a", UNKNOWN), read(2, 3, "a"), read(4, 5, None)],
    "an unknown write applies twice": [
        op(0, 1, "write", "a", UNKNOWN), op(2, 3, "swap", "b", "a"), read(4, 5, "a")],
    "two swaps win": [op(0, 3, CAS, (None, "a"), True), op(1, 4, CAS, (None, "b"), True)],
    "an increment applies twice": [op(0, 1, "increment", None, 1), read(2, 3, 2)],
    "two increments count as one": [op(0, 3, "increment", None, 1), op(1, 4, "increment", None, 1)],
    "a logout is undone": [
        op(0, 1, "write", 0), op(2, 3, "delete", None, True),
        op(4, 5, "increment if present", None, 1)],
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_linearizable_history_is_accepted(name):
    assert find_violation(RIGHT[name]) is None


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_history_is_rejected_at_its_first_wrong_answer(name):
    assert find_violation(WRONG[name]).culprit is WRONG[name][-1]


def has_an_order(operations, state=None):
    """By the definition: it tries every order."""
    done = [operation for operation in operations if operation.outcome is Outcome.DONE]
    if not done:
        return True
    for first in operations:
        if first.outcome is REFUSED or any(other.answered_at < first.sent_at for other in done):
            continue
        after, result = MEANINGS[first.kind](state, first.argument)
        if (first.outcome is UNKNOWN or result == first.result) and has_an_order(
                [other for other in operations if other is not first], after):
            return True
    return False


def true_history(draw, count, span, values, unknown_share):
    """What clients could see of a store that works, with about `span` operations open at once."""
    state, operations = None, []
    for moment in range(count):
        kind = draw.choice([*MEANINGS, "read"])
        argument = {"write": next(values), "swap": next(values),
                    CAS: (draw.choice([state, None]), next(values))}.get(kind)
        after, result = MEANINGS[kind](state, argument)
        if draw.random() < unknown_share:
            result = draw.choice([UNKNOWN, UNKNOWN, REFUSED])
        if result is not REFUSED and (result is not UNKNOWN or draw.random() < 0.5):
            state = after
        operations.append(op(moment - draw.randint(0, span), moment + draw.randint(0, span), kind,
                             argument, result))
    return operations


def test_it_agrees_with_brute_force_on_small_histories():
    draw, verdicts = random.Random(1), []
    for _ in range(3000):
        operations = true_history(draw, draw.randint(1, 8), draw.randint(0, 3),
                                  iter(lambda: draw.randint(1, 3), 0), 0.3)
        for operation in draw.sample(operations, 1):
            operation.result = draw.choice([None, 0, 1, 2, 3])
        violation = find_violation(operations)
        assert (violation is None) == has_an_order(operations), "\n".join(map(str, operations))
        if violation:
            assert violation.culprit in offending_part(operations, violation)
        verdicts.append(violation is None)
    assert 0.3 < sum(verdicts) / len(verdicts) < 0.7


def test_one_stale_read_in_a_long_history_is_shown_in_a_few_lines():
    operations = true_history(random.Random(2), 3000, 2, itertools.count(1000, 1000), 0.005)
    assert find_violation(operations) is None

    ending = [op(4000, 4001, "write", -10), op(4002, 4009, "write", -20),
              *(read(4003, 4005, value) for value in [-10, -10, -20]),
              read(4006, 4007, -10)]
    part = offending_part(operations + ending, find_violation(operations + ending))
    assert [operation for operation in part if operation.outcome is Outcome.DONE] == [
        ending[1], ending[4], ending[5]]


def test_many_unknown_increments_cost_little():
    unknown = [op(0, 1, "increment", None, UNKNOWN) for _ in range(200)]
    assert find_violation([*unknown, read(2, 3, 100), read(4, 5, 200)]) is None
    assert find_violation([*unknown, read(2, 3, 100), read(4, 5, 201)])


@pytest.mark.parametrize("final, right", [(None, False), (1, True), (2, True), (3, False)])
def test_a_counter_ends_between_what_was_acknowledged_and_what_was_possible(final, right):
    operations = [op(0, 1, "increment", None, result) for result in (1, UNKNOWN, REFUSED)]
    problems = list(checks.check_exactly_once("counter:0:0", [*operations, read(2, 3, final)]))
    assert (not problems) == right


def test_a_refused_write_that_is_seen_is_named():
    refused = [op(0, 1, "write", "a", REFUSED), op(0, 1, CAS, ("a", "b"), REFUSED)]
    for seen, count in [(None, 0), ("a", 1), ("b", 1)]:
        assert len(list(checks.check_refusals("register:0:0", [*refused, read(2, 3, seen)]))) == (
            count)


def ledger(results, kept):
    """One write each second, of which those numbered in `kept` are found at the end."""
    appends = [op(number, number + 0.25, "append", None, result, key=f"ledger:0:{number}")
               for number, result in enumerate(results)]
    return appends, {write.key: ledger_value(write.key) if number in kept else None
                     for number, write in enumerate(appends)}


@pytest.mark.parametrize("kept, problem", [({0, 3}, None), ({3}, "lost 1.750 s"),
                                           ({0, 2, 3}, "kept later ones")])
def test_an_epoch_may_lose_only_its_last_writes_and_only_the_lag(kept, problem):
    appends, found = ledger([(1, 1), (1, 2), (1, 3), (2, 2)], kept)
    (loss,) = checks.find_losses(appends, found)
    problems = list(checks.check_loss(loss, appends, max_lag_s=1))
    assert [problem in text for text in problems] == ([True] if problem else [])


def test_the_ledger_shows_refused_writes_repeated_versions_and_strange_values():
    def problems(appends, found):
        return " ".join(checks.check_ledger(appends, found))

    assert not problems(*ledger([(1, 1), UNKNOWN, UNKNOWN, REFUSED], {0, 1}))
    assert "refused" in problems(*ledger([REFUSED], {0}))
    assert "shares its version" in problems(*ledger([(1, 1), (1, 1)], {0}))
    assert "nobody wrote" in problems(ledger([(1, 1)], {0})[0], {"ledger:0:0": b"other"})


def test_a_history_cut_short_keeps_what_was_under_way_as_unknown():
    operations = [op(0, 9, "write", "a"), read(1, 2, "a"), read(10, 11, None)]
    assert find_violation(operations) and not find_violation(as_known_at(operations, 5))
    assert find_violation(as_known_at(operations[1:], 5))
