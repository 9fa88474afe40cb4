<?php

require __DIR__ . "/phpredis.php";
ini_set("redis.session.locking_enabled", "0");
