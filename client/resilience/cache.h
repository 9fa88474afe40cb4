/* What the rest of libholdfast needs to know of caches. Threads: any. */
#pragma once

#include <holdfast/resilience.h>

bool hf_policy_is_cache(const struct hf_policy *policy);
