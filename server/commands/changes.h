/* The primary's recent changes to whatever a client can cache, as a ring of topics that HF.CHANGES
 * reads. It keeps nothing for any one client, and nothing at all while nobody is reading.
 * Threads: the event loop's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hf_changes;

struct hf_changes *hf_changes_create(void);
void hf_changes_free(struct hf_changes *changes);

/* Whether a change in this database or shelf should be added. */
bool hf_changes_wants(const struct hf_changes *changes, unsigned database);
void hf_changes_add(struct hf_changes *changes, uint64_t topic);

/* Tells every reader to drop all that it has: after a flush, or in a new epoch. */
void hf_changes_reset(struct hf_changes *changes);
