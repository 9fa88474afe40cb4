"""Turns a seed into episodes: a few faults that overlap, and how long they are held."""

import itertools
from dataclasses import dataclass
from random import Random

from .catalogue import CATALOGUE

# Over before anybody stands; around an election; and past a stalled primary's handing over.
HOLDS_S = {(0.03, 0.3): 52, (0.45, 0.9): 45, (2.2, 2.8): 3}
FAULTS_AT_ONCE = {1: 3, 2: 5, 3: 2}
PRIMARY_SHARE = 0.3  # Besides its even chance.


@dataclass
class Episode:
    number: int
    faults: list
    hold_s: float
    random: Random  # For the victims, and each fault's details.


def faults_for(settings):
    return [fault for fault in CATALOGUE.values() if settings.size >= fault.least_size
            and (not settings.only or fault.name in settings.only)]


def episodes(settings):
    """The same for the same settings. Which member is the primary by then is not."""
    left, choices = settings.faults, faults_for(settings)
    for number in itertools.count(1):
        if left == 0:
            return
        random = Random(f"{settings.seed} {number}")
        count = min(_weighted(random, FAULTS_AT_ONCE), left, settings.size)
        faults = _draw_faults(random, choices, count)
        left -= len(faults)
        yield Episode(number, faults, random.uniform(*_weighted(random, HOLDS_S)), random)


def _weighted(random, weights):
    return random.choices(list(weights), list(weights.values()))[0]


def _may_overlap(one, other):
    return not (one.alone or other.alone or one.kind and one.kind == other.kind)


def _draw_faults(random, choices, count):
    faults = []
    while choices and len(faults) < count:
        faults.append(drawn := _weighted(random, {fault: fault.weight for fault in choices}))
        choices = [fault for fault in choices if _may_overlap(fault, drawn)]
    return sorted(faults, key=lambda fault: fault.turn)


def choose_victims(episode, stage):
    """Yields another running member for each fault, when it is about to strike.

    Damage that its member has yet to notice is a lost disk already, so that member takes the next.
    """
    random, spared = episode.random, set()
    damaged = stage.damaged() if any(fault.kind == "loss" for fault in episode.faults) else None
    for fault in episode.faults:
        members = [member for member in stage.group
                   if member.awake and member not in {*spared, *stage.arriving, damaged}]
        if damaged and fault.kind == "loss":
            victim = damaged
        elif stage.primary in members and (fault.alone or random.random() < PRIMARY_SHARE):
            victim = stage.primary
        else:
            victim = random.choice(members)
        spared.add(victim)
        yield victim
