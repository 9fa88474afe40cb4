/* The commands of rate limits. Private to server/commands. Threads: the event loop's. */
#pragma once

#include "server/commands/handlers.h"

hf_handler hf_run_limit_take, hf_run_limit_peek, hf_run_limit_reset, hf_run_cl_throttle;

/* Each words a denial, whatever the data holds by now. */
hf_handler hf_run_limit_denied, hf_run_cl_throttled;

/* For DEL, which is how redis-cell's users start a key afresh. Returns whether it was in use. */
bool hf_throttle_forget(struct hf_call *call, struct hf_slice key);
