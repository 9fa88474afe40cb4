holdfast_layer(holdfast_links
  SOURCES callers.c dial.c envelope.c handshake.c join.c links.c lookup.c
  USES holdfast_core holdfast_socket PkgConfig::xxhash)
