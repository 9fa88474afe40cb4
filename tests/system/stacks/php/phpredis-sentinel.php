<?php

function find_primary(): array
{
    foreach (json_decode(getenv("SENTINELS")) as $member) {
        try {
            $sentinel = new RedisSentinel($member->host, $member->port, 0.5);
            if ($address = $sentinel->getMasterAddrByName("holdfast")) {
                return $address;
            }
        } catch (RedisException) {
            continue;
        }
    }
    throw new RuntimeException("no member knows of a primary");
}

[$host, $port] = find_primary();
$login = http_build_query(["auth" => getenv("REDIS_PASSWORD") ?: null]);
ini_set("session.save_handler", "redis");
ini_set("session.save_path", "tcp://$host:$port?$login");

function store_port(): int
{
    return parse_url(session_save_path(), PHP_URL_PORT);
}
