/* A load over etcd's gRPC API: SET becomes a Put with no lease, and GET a linearizable Range. It
 * takes no other command. The calls of a batch are concurrent streams of one HTTP/2 connection. */
#pragma once

#include "client/bench/protocol.h"

extern const struct hf_load_protocol hf_load_etcd;
