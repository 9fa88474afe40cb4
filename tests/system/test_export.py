"""`holdfast export`, and `holdfast import` of JSON Lines."""

import json

from harness import Load, everything

GOOD = '{"key": "good", "value": "line"}\n'
BAD_LINES = {
    '{"key": "k", "value": "a secret}': "column 32",
    '["key", "k"]': "it is an array",
    '{"key": "k"}': 'give one of "value" and "value_base64"',
    '{"key": "k", "key_base64": "aw==", "value": "v"}': 'give one of "key" and',
    '{"key": "k", "key": "l", "value": "v"}': "duplicate",
    '{"key": "k", "value": "v", "ttl": 5}': 'the field "ttl" is unknown',
    '{"key": "k", "value": 5}': "not a string",
    '{"key": "k", "value": {"f": null}}': "not a string",
    '{"key": "k", "value_base64": ["a secret"]}': "not padded base64",
    '{"key": "k", "value": [], "type": "set"}': "an empty set",
    '{"key": "k", "value": ["a"], "type": "list"}': "there are no other types",
    '{"key": "k", "value": "v", "database": 16}': "from 0 to 15",
    '{"key": "k", "value": "v", "database": 1.5}': "from 0 to 15",
    '{"key": "k", "value": "v", "expires_ms": 4102444800}': "not seconds",
    '{"key": "k", "value": "v", "format": 2}': "run a newer holdfast",
    '{"key": "k", "value_base64": {"Zg==": "", " Zg==": ""}}': "the same field twice",
    '{"key": "k", "value": ["a"], "more": true}': "cut short",
    '{"key": "%s", "value": "v"}' % ("k" * 16385): "the limit is 16384",
    '{"key": "k", "value": "%s"}' % ("v" * 1025): "the limit is 1024",
}


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_any_bytes_and_any_size_come_through(make_group, tmp_path):
    old, new, path = make_group(1), make_group(1), tmp_path / "keys.jsonl"
    client = old["a"].resp()
    everything.fill(old)
    bulk = {b"\xff%d" % number: b"%06d" % number * 200 for number in range(2500)}
    client.pipeline([("SELECT", 1), *[("HSET", "bulk", *pair) for pair in bulk.items()],
                     ("PEXPIREAT", "bulk", everything.DEADLINE_MS),
                     ("SELECT", 2), *[("SET", number, "é") for number in range(1200)]])
    assert old.admin("export", path) == "exported 1213 keys\n"
    assert path.stat().st_mode & 0o777 == 0o600
    lines = records(path.read_text())
    assert {"database": 0, "key_base64": "/wANCg==", "type": "string",
            "value_base64": "AP4="} in lines
    assert sum("more" in line for line in lines) >= 2
    assert records(old.admin("export", "--prefix", "tim", "--database", 0)) == [
        {"database": 0, "key": "timed", "type": "string", "value": "v",
         "expires_ms": everything.DEADLINE_MS}]

    assert json.loads(new.admin("import", path, "--json"))["copied"] == 1213
    client = new["a"].resp()
    everything.assert_has_keys(client)
    _, fields, deadline, count = client.pipeline(
        [("SELECT", 1), ("HGETALL", "bulk"), ("PEXPIRETIME", "bulk"), ("DBSIZE",)])
    assert (everything.pairs(fields), deadline, count) == (bulk, everything.DEADLINE_MS, 1)
    assert new.admin("export", "--database", 2) == old.admin("export", "--database", 2)


def test_keys_that_change_their_type_meanwhile_do_not_stop_an_export(lone):
    client = lone["a"].resp()
    client.pipeline([("SET", f"steady {number}", number) for number in range(300)])

    class Changer:
        def step(self):
            return [client.call(*words) for words in [
                ("DEL", "k"), ("SADD", "k", "m"), ("DEL", "k"), ("HSET", "k", "f", "v"),
                ("SET", "k", "v")]]

    with Load([Changer()]):
        for _ in range(10):
            found = {line["key"]: line["value"] for line in records(lone.admin("export"))}
            assert found.pop("k", "v") in (["m"], {"f": "v"}, "v")
            assert found == {f"steady {number}": str(number) for number in range(300)}


def test_an_export_is_no_use_of_a_cache(lone):
    client = lone["a"].resp()
    client.call("SPACE.SET", "c:", "MAX-DATA", "10500", "EVICT", "LRU")
    client.pipeline([("SET", f"c:{number}", "v" * 1000) for number in range(10)])
    client.call("GET", "c:0")
    assert len(records(lone.admin("export"))) == 10
    client.call("SET", "c:new", "v" * 1000)
    assert client.pipeline([("EXISTS", "c:0"), ("EXISTS", "c:1")]) == [1, 0]


def test_lines_as_people_write_them(lone):
    text = ('\ufeff{"key": "twice", "value": "first"}\r\n\r\n'
            ' { "value" : ["a"], "key" : "set", "type": "SET", "expires_ms": null } \r\n'
            '{"key": "gone", "value": "v", "expires_ms": 1000000000000.0, "database": 0.0}\n'
            '{"key": "twice", "value": "nul\\u0000"}')
    result = lone.tool("import", "-", input=text)
    assert result.stdout.endswith("3 copied, 1 expired, 0 skipped\n"), result.stderr
    assert lone["a"].resp().pipeline([("MGET", "twice", "gone"), ("SMEMBERS", "set")]) == [
        [b"nul\0", None], [b"a"]]


def test_a_bad_line_is_named_and_a_file_with_one_imports_nothing(make_group, tmp_path):
    group, path = make_group(1, max_value="1KiB"), tmp_path / "keys.jsonl"
    for line, cause in BAD_LINES.items():
        path.write_text(GOOD + "\n" + line)
        result = group.tool("import", path)
        assert result.returncode == 3
        assert "nothing was imported: line 3: " in result.stderr and cause in result.stderr
        assert "secret" not in result.stderr
    path.write_text(GOOD, encoding="utf-16")
    assert "line 1 is binary or UTF-16" in group.tool("import", path).stderr
    path.write_bytes(b"REDIS0011\xfa\x09redis-ver")
    assert "is an RDB dump" in group.tool("import", path).stderr
    group.admin("backup", path)
    assert "give it to `holdfast restore`" in group.tool("import", path).stderr
    assert group["a"].resp().call("DBSIZE") == 0

    piped = group.tool("import", "-", input=GOOD + "nonsense\n")
    assert "stopped with 1 key copied: line 2: " in piped.stderr
    missing = group.tool("import", tmp_path / "missing")
    assert missing.returncode == 2 and "no file has that name" in missing.stderr
