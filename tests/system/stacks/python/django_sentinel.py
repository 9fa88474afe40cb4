import json
import os

from redis.backoff import ConstantBackoff
from redis.exceptions import ConnectionError
from redis.retry import Retry

SESSION_ENGINE = "django.contrib.sessions.backends.cache"
DJANGO_REDIS_CONNECTION_FACTORY = "django_redis.pool.SentinelConnectionFactory"
CACHES = {"default": {
    "BACKEND": "django_redis.cache.RedisCache",
    "LOCATION": "redis://holdfast/1",
    "OPTIONS": {
        "CLIENT_CLASS": "django_redis.client.SentinelClient",
        "SENTINELS": [(s["host"], s["port"]) for s in json.loads(os.environ["SENTINELS"])],
        "PASSWORD": os.environ.get("REDIS_PASSWORD"),
        "CONNECTION_POOL_KWARGS": {
            "retry": Retry(ConstantBackoff(0.1), 50), "retry_on_error": [ConnectionError]},
    },
}}
