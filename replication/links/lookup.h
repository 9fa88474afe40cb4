/* Looking up a host name on a thread of its own, which nothing ever waits for. libuv's pool would
 * not do: a few lookups that hang block all others there, and the process's exit too.
 * Private to this folder. Threads: the loop's. */
#pragma once

#include "base/address.h"

struct hf_lookup;

/* `turn` chooses among the name's addresses, round and round. The caller ends the result with
 * hf_lookup_end(), whether or not it is done. */
struct hf_lookup *hf_lookup_begin(const struct hf_address *address, size_t turn);
void hf_lookup_end(struct hf_lookup *lookup); /* Accepts NULL. */

/* HF_NOT_FOUND while it is under way, and HF_UNAVAILABLE if it failed. */
enum hf_status hf_lookup_poll(const struct hf_lookup *lookup, struct sockaddr_storage *resolved,
                              struct hf_error *err);
