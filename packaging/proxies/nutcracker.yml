# twemproxy on an app server, sharding plain keys over two groups. See docs/scaling.md.
sessions:
  listen: 127.0.0.1:22121
  redis: true
  # The client password of every group, which twemproxy also asks of its own clients.
  redis_auth: CHANGE-ME

  # These and the shards' names decide where a key lives. Keep them the same everywhere, for good.
  distribution: ketama
  hash: murmur
  hash_tag: "{}"

  # Never send a shard's keys to another: they would look absent, and logouts would be undone.
  auto_eject_hosts: false
  # With more, one client's requests could overtake each other.
  server_connections: 1
  # In milliseconds. Longer than the members' --request-timeout, whose errors say more.
  timeout: 3000

  # Each address is HAProxy's for one group.
  servers:
    - 127.0.0.1:6379:1 shard-1
    - 127.0.0.1:6380:1 shard-2
