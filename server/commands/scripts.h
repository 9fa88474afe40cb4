/* What a member keeps for running scripts: the sandbox, and a tally of which ones are in use. The
 * scripts themselves are the group's, in the store. Threads: the event loop's. */
#pragma once

#include <stddef.h>

struct hf_scripts;

struct hf_scripts *hf_scripts_create(size_t memory_limit);
void hf_scripts_free(struct hf_scripts *scripts); /* Accepts NULL. */
