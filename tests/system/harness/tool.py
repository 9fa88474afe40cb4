"""The `holdfast` tool, as a script would run it."""

import json
import re

AN_ID = r"[0-9a-f]{48}"


class Tool:
    """Runs one family of commands, and checks what must hold of every run."""

    def __init__(self, group, family):
        self.group, self.family = group, family

    def run(self, *words, **options):
        result = self.group.tool(self.family, *words, **options)
        assert len(result.stderr.splitlines()) == (result.returncode != 0), result.stderr
        assert not re.search(AN_ID, str(result.stderr))
        return result

    def __call__(self, *words, **options):
        result = self.run(*words, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def word(self, *words):
        (word,) = self(*words).splitlines()
        return word

    def json(self, *words):
        return json.loads(self.word(*words, "--json"))

    def fails(self, *words):
        result = self.run(*words)
        assert result.stdout == ""
        return result.returncode
