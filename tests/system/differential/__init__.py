"""Random commands for holdfast and Redis alike, and the comparison of their replies.

Every module in generators/ takes part, on the same few keys, in transactions too. It has:

    WEIGHT                          its share of the commands
    draw(source)                    one command, as a list of words; the frame may damage it
    prepare(command)                optional: commands that must come just before that one
    agree(command, ours, theirs)    optional: true if replies that differ mean the same
    inspect(key)                    optional: reads that show all that the key holds

A reply is (its first line, its contents), where an array's contents are replies.
"""

from .frame import agree, compare, compare_random_commands, draw_batch, encode_inline, exchange
from .source import KEYS, Source

__all__ = ["KEYS", "Source", "agree", "compare", "compare_random_commands", "draw_batch",
           "encode_inline", "exchange"]
