"""Publishing. Subscribers get more than one reply, so test_messages_differential.py has them."""

WEIGHT = 1


def draw(source):
    return source.pick(
        lambda: ["PUBLISH", source.key(), source.value()],
        lambda: ["PUBSUB", "CHANNELS", *source.some(lambda: [source.pattern()], 0, 1)],
        lambda: ["PUBSUB", "NUMSUB", *source.some(lambda: [source.key()], 0, 2)],
        lambda: ["PUBSUB", "NUMPAT"])()


def agree(command, ours, theirs):
    """Channels come in any order."""
    return (command[:2] == ["PUBSUB", "CHANNELS"] and ours[0] == theirs[0]
            and sorted(ours[1] or []) == sorted(theirs[1] or []))
