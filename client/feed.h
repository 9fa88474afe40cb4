/* Keeps a client's cache true. A thread of its own asks the group, without end, which keys have
 * changed. Each reply lets the cache serve for the client's `cache_lag` from when it was asked for,
 * so a cache that has lost its link falls silent by itself. Threads: any one starts and stops it.
 */
#pragma once

#include "client/client.h"

struct hf_feed;

enum hf_status hf_feed_start(struct hf_client *client, struct hf_feed **feed, struct hf_error *err);
void hf_feed_stop(struct hf_feed *feed); /* Accepts NULL. */
