holdfast_layer(holdfast_resilience
  SOURCES blocking.c breaker.c cache.c entries.c fallback.c hedging.c index.c limit.c mailbox.c
          pipeline.c policy.c retry.c run.c settings.c strand.c timeout.c
  USES holdfast_base PkgConfig::uv)
target_include_directories(holdfast_resilience PUBLIC ../include)
# Only its header: the hash is compiled in.
target_include_directories(holdfast_resilience PRIVATE ${xxhash_INCLUDE_DIRS})
