<?php
// Laravel's limiters, cache and locks, wired as the framework wires them.
// usage: php -S ADDRESS laravel.php

require "Illuminate/Cache/autoload.php";
require "Illuminate/Container/autoload.php";
require "Illuminate/Redis/autoload.php";

use Illuminate\Cache\{RateLimiter, RedisStore, Repository};
use Illuminate\Container\Container;
use Illuminate\Redis\RedisManager;

$server = [
    "host" => getenv("REDIS_HOST"),
    "port" => getenv("REDIS_PORT"),
    "password" => getenv("REDIS_PASSWORD"),
];
$connections = ["default" => $server + ["database" => 0], "cache" => $server + ["database" => 1]];

$redis = new RedisManager(new Container(), "phpredis", $connections);
$cache = new Repository(new RedisStore($redis, "app", "cache"));

// Loses counts unless its callers take turns.
$count_slowly = function () use ($cache) {
    $count = $cache->get("count", 0) + 1;
    usleep(10_000);
    $cache->put("count", $count, 3600);
    return $count;
};

echo match ($_SERVER["REQUEST_URI"]) {
    "/throttle" => $redis->throttle("api")->allow(100)->every(3600)->block(0)
        ->then(fn () => "admitted", fn () => "refused"),
    "/rate-limiter" => (new RateLimiter($cache))->hit("api", 3600) <= 100 ? "admitted" : "refused",
    "/funnel" => $redis->funnel("job")->limit(1)->block(30)->then($count_slowly),
    "/lock" => $cache->lock("job", 60)->betweenBlockedAttemptsSleepFor(5)->block(30, $count_slowly),
};
