import os

from redis.backoff import ConstantBackoff
from redis.exceptions import ConnectionError
from redis.retry import Retry

SESSION_ENGINE = "django.contrib.sessions.backends.cache"
CACHES = {"default": {
    "BACKEND": "django_redis.cache.RedisCache",
    "LOCATION": os.environ["REDIS_URL"] + "/1",
    "OPTIONS": {"CONNECTION_POOL_KWARGS": {
        "retry": Retry(ConstantBackoff(0.1), 50), "retry_on_error": [ConnectionError]}},
}}
