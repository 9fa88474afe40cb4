import json
import os

import redis

sentinel = redis.Sentinel([(s["host"], s["port"]) for s in json.loads(os.environ["SENTINELS"])])
SESSION_TYPE = "redis"
SESSION_REDIS = sentinel.master_for("holdfast", password=os.environ.get("REDIS_PASSWORD"))
