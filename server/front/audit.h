/* The log's line for a native request that administers the group. Threads: the loop's. */
#pragma once

#include "base/socket.h"
#include "proto/client.pb-c.h"

void hf_audit_request(const Hf__Request *request, struct hf_slice user,
                      const struct hf_socket *socket);
