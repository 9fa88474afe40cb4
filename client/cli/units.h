/* Durations and sizes for people, in a form that the tool's options also read. */
#pragma once

#include <stdint.h>

struct quantity {
    char text[48];
};

/* Exact, as in "1h30m" or "2s500ms". */
struct quantity format_duration(uint64_t duration_ms);

/* The same in whole seconds, rounded up. */
struct quantity format_seconds(uint64_t duration_ms);

/* How long ago that wall-clock time was, roughly, as in "5h ago". */
struct quantity format_age(uint64_t time_ms);

/* "512B", "64MiB" or "1GB" where that is exact, and otherwise rounded, as in "1.2MB". */
struct quantity format_size(uint64_t bytes);
