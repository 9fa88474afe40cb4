"""What generators draw their words from."""

import random
import time

KEYS = [b"a", b"b", b"c", b"ab", b"a*", b"[b]", b"", b"\x00\r\n\xff",
        b"k" * 600 + b"1", b"k" * 600 + b"2"]
NOT_INTEGERS = [b"", b"x", b"1.5", b" 1", b"1 ", b"+1", b"01", b"-0", b"1\x00", 2**63, -2**63 - 1]
INTEGERS = [0, 1, -1, 2, -2, 3, -5, 7, 100, -100, 2**31, 2**63 - 1, 2**63 - 2, -2**63, 1 - 2**63]
VALUES = [b"", b"hello", b"\x00\xff\r\n$3\r\n", b"v" * 5000]
GLOB_PIECES = ["*", "*", "*", "?", "a", "b", "k", "[", "]", "^", "-", "\\", "[a-c]", "[^a]", "\0"]
STRAY_WORDS = ["NX", "XX", "GT", "GET", "KEEPTTL", "PERSIST", "EX", "COUNT", "ASYNC", "x", ""]


class Source:
    """A seeded source of words for commands, mostly well formed, on a few keys.

    No key expires during a test: a deadline is past, or hours away. No two are close together
    either, since the servers read their clocks at different moments and GT and LT compare them.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.started_s = int(time.time())
        self.hours = list(range(2, 100_000))
        self.random.shuffle(self.hours)

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, draw, least, most):
        return [word for _ in range(self.random.randint(least, most)) for word in draw()]

    def key(self):
        return self.pick(*KEYS)

    def integer(self):
        return self.pick(*self.pick(INTEGERS, INTEGERS, INTEGERS, NOT_INTEGERS))

    def value(self):
        return self.pick(self.integer(), self.pick(*VALUES))

    def time(self, form):
        if self.random.random() < 0.2:
            # Out of range in seconds, or once the present is added.
            too_far = [] if form == "PXAT" else [2**63 - 1]
            past = [1] if form.endswith("AT") else []
            return self.pick(0, -1, -2**63, *too_far, *past, self.pick(*NOT_INTEGERS))
        seconds = self.hours.pop() * 3600 + (self.started_s if form.endswith("AT") else 0)
        return seconds * 1000 if form.startswith("P") else seconds

    def option(self, *flags):
        word = self.pick("EX", "PX", "EXAT", "PXAT", *flags, *flags)
        return [self.any_case(word)] + ([] if word in flags else [self.time(word)])

    def any_case(self, word):
        return self.pick(word, word, word.lower(), word.title())

    def pattern(self):
        return "".join(self.some(lambda: [self.pick(*GLOB_PIECES)], 0, 4))
