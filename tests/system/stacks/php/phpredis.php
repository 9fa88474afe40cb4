<?php

$login = http_build_query(["auth" => getenv("REDIS_PASSWORD") ?: null]);
ini_set("session.save_handler", "redis");
ini_set("session.save_path", "tcp://" . getenv("REDIS_HOST") . ":" . getenv("REDIS_PORT") . "?$login");
ini_set("session.use_strict_mode", "1");
ini_set("redis.session.locking_enabled", "1");
ini_set("redis.session.lock_retries", "-1");
ini_set("redis.session.lock_expire", "10");
