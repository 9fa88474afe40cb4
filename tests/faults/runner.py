"""One run: episodes of faults under load, a final reading, and the verdict."""

import contextlib
import time
from collections import Counter
from dataclasses import dataclass, field
from random import Random

from harness import Load, wait_until

from . import checks, history
from .clients import RedisClient, TaggingClient
from .linearizability import as_known_at
from .plan import choose_victims, episodes
from .stage import SET_ASIDE, Stage
from .workload import Workload, family, round_of

CLIENTS_PER_MEMBER = 4
STEPS_BETWEEN_EPISODES = 3
EPISODES_PER_ROUND = 3
PAGE = 200


@dataclass
class Settings:
    seed: int
    faults: int
    mode: str = "sync"
    size: int = 3
    max_lag_ms: int = 1000
    only: tuple = ()  # Names from the catalogue.
    judge_as_sync: bool = False


@dataclass
class Findings:
    problems: list = field(default_factory=list)
    faults: Counter = field(default_factory=Counter)
    outcomes: Counter = field(default_factory=Counter)
    losses: list = field(default_factory=list)
    retries: int = 0
    keys_checked: int = 0
    epochs: int = 0
    full_copies: int = 0
    repairs: int = 0
    bytes_taken_back: int = 0
    longest_recovery_s: float = 0


class Run:
    """Everything that it writes goes into `directory`. `show` is called with each line of news."""

    def __init__(self, settings, directory, show=lambda line: None):
        self._settings, self._directory, self._show = settings, directory, show
        self._strict = settings.mode == "sync" or settings.judge_as_sync
        self._started_at = time.monotonic()
        self._findings = Findings()
        self._stage = Stage(directory / "group", settings)
        self._workload = Workload()
        self._clients = [self._client(kind, number) for kind in (RedisClient, TaggingClient)
                         for number in range(settings.size * CLIENTS_PER_MEMBER // 2)]
        self._calm_until = {}  # For each round that had one primary throughout, when it ended.
        self._ledger = None

    def perform(self):
        findings = self._findings
        try:
            self._stage.recover()
            with Load(self._clients) as load:
                self._play_episodes(load)
            self._stage.compare_members()
            self._read_everything()
        except (AssertionError, OSError) as problem:
            findings.problems.append(f"at {self._now():.1f} s: {problem or repr(problem)}")
        finally:
            findings.problems += self._stage.close()
        operations = [operation for client in self._clients for operation in client.history]
        self._judge(operations)
        if findings.problems:
            history.save(operations, self._directory / "history.jsonl")
        return findings

    def _now(self):
        return time.monotonic() - self._started_at

    def _client(self, kind, number):
        random = Random(f"{self._settings.seed} {kind.__name__} {number}")
        return kind(number, self._stage.group, self._workload, random, self._now)

    def _note(self, text):
        with (self._directory / "faults.log").open("a") as log:
            print(f"{self._now():9.4f} {time.strftime('%T', time.gmtime())} {text}", file=log)

    def _play_episodes(self, load):
        epoch = self._stage.epoch()
        for episode in episodes(self._settings):
            self._play(episode)
            self._recover(load)
            # Async mode promises an order only while the primary stays, so its rounds are short.
            if episode.number % EPISODES_PER_ROUND == 0 or not self._strict:
                epoch = self._end_round(epoch)

    def _play(self, episode):
        stage, story = self._stage, []
        with contextlib.ExitStack() as faults:
            for fault, victim in zip(episode.faults, choose_victims(episode, stage)):
                story.append(f"{fault.name} {victim.id}{'*' * (victim is stage.primary)}")
                self._note(f"episode {episode.number}: {story[-1]}")
                faults.enter_context(fault.strike(stage, victim, episode.random))
                self._findings.faults[fault.name] += 1
                time.sleep(episode.hold_s * episode.random.uniform(0, 0.2))
            self._show(f"{self._now():6.1f} s  {self._findings.faults.total():4} of "
                       f"{self._settings.faults}  {', '.join(story)}")
            time.sleep(episode.hold_s)
            self._note("healing")

    def _recover(self, load):
        healed_at = self._now()
        self._stage.recover()
        load.advance(STEPS_BETWEEN_EPISODES)
        self._note("whole, and every client has been served")
        self._findings.longest_recovery_s = max(self._findings.longest_recovery_s,
                                                self._now() - healed_at)

    def _end_round(self, first_epoch):
        ended_at, epoch = self._now(), self._stage.epoch()
        if epoch == first_epoch:
            self._calm_until[self._workload.round] = ended_at
        self._workload.round += 1
        self._findings.epochs = epoch
        return epoch

    def _read_everything(self):
        """Old keys too: a write must outlast every fault that came after it."""
        self._stage.recover()
        self._findings.epochs = self._stage.epoch()
        keys = sorted({operation.key for client in self._clients for operation in client.history})
        reader = self._client(RedisClient, len(self._clients))
        self._clients.append(reader)
        for page in _pages([key for key in keys if family(key) != "ledger"]):
            wait_until(lambda: reader.perform([self._workload.read(key, False) for key in page]),
                       "the final reading is answered")
        with self._stage.primary.resp() as client:
            self._ledger = {key: value
                            for page in _pages([key for key in keys if family(key) == "ledger"])
                            for key, value in zip(page, client.call("MGET", *page))}

    def _judge(self, operations):
        findings = self._findings
        findings.outcomes.update(operation.outcome for operation in operations)
        findings.retries = sum(client.retries for client in self._clients)
        findings.bytes_taken_back = self._stage.bytes_taken_back
        findings.full_copies = self._stage.count_in_logs("installed a full copy")
        findings.repairs = self._stage.count_in_logs(SET_ASIDE)
        self._show(f"{self._now():6.1f} s  checking {len(operations)} operations")
        for key, of_key in history.by_key(operations).items():
            if family(key) != "ledger":
                findings.problems += self._judge_key(key, of_key)
        if self._ledger is not None:
            findings.problems += self._judge_ledger(
                [operation for operation in operations if operation.kind == "append"])

    def _judge_key(self, key, operations):
        yield from checks.check_refusals(key, operations)
        if self._strict:
            yield from checks.check_exactly_once(key, operations)
        elif (until := self._calm_until.get(round_of(key))) is not None:
            operations = as_known_at(operations, until)
        else:
            return
        self._findings.keys_checked += 1
        yield from checks.check_linearizable(key, operations)

    def _judge_ledger(self, appends):
        yield from checks.check_ledger(appends, self._ledger)
        self._findings.losses = checks.find_losses(appends, self._ledger)
        for loss in self._findings.losses:
            yield from (checks.check_nothing_lost(loss) if self._strict
                        else checks.check_loss(loss, appends, self._settings.max_lag_ms / 1000))


def _pages(keys):
    return (keys[start:start + PAGE] for start in range(0, len(keys), PAGE))
