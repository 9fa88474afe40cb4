<?php

require "Predis/autoload.php";

$client = new Predis\Client(json_decode(getenv("SENTINELS"), true), [
    "replication" => "sentinel",
    "service" => "holdfast",
    "parameters" => ["password" => getenv("REDIS_PASSWORD") ?: null],
]);
(new Predis\Session\Handler($client))->register();

function store_port(): int
{
    global $client;
    return $client->getClientFor("master")->info("server")["Server"]["tcp_port"];
}
